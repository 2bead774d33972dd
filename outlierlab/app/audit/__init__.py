"""The append-only trail of who changed or read what."""
