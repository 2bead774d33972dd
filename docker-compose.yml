# POSTGRES_PASSWORD=... docker compose up
services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: outlierlab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, outlierlab]
      interval: 5s
    restart: unless-stopped

  api:
    build: .
    environment:
      OUTLIERLAB_DATABASE_URL: postgresql+psycopg://outlierlab@database/outlierlab
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped

volumes:
  database:
