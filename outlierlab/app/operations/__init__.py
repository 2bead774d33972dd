"""Running the service: health, metrics, logs, rate limits and backups."""
