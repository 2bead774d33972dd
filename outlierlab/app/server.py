"""The HTTP server around the application."""

import uvicorn

from outlierlab.app.api import create_app


def make_server(host: str, port: int, log_level: str = "info") -> uvicorn.Server:
    # Uvicorn's access log is off because paths and queries hold patient ids.
    return uvicorn.Server(uvicorn.Config(create_app(), host=host, port=port, access_log=False, log_level=log_level))
