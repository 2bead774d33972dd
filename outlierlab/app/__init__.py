"""The service: one folder per feature, plus the command line, configuration and database."""
