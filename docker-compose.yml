# POSTGRES_PASSWORD=... docker compose up --scale worker=3
x-outlierlab: &outlierlab
  build: .
  environment:
    OUTLIERLAB_DATABASE_URL: postgresql+psycopg://outlierlab@database/outlierlab
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
  depends_on:
    database:
      condition: service_healthy
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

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
    <<: *outlierlab
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *outlierlab
    command: [worker]
    healthcheck:
      disable: true  # The image's check asks the HTTP port, which a worker does not have.

volumes:
  database:
