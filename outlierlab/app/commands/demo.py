import os
import signal
import threading
from tempfile import TemporaryDirectory
from typing import cast

from outlierlab.app.commands.options import PortOption


def demo(port: PortOption = 8000) -> None:
    """Run the service with synthetic data, in a database of its own that is deleted when it stops."""
    from fastapi import FastAPI

    from outlierlab.app.database import migrate, transaction
    from outlierlab.app.demo.routes import router
    from outlierlab.app.demo.tour import give_tour
    from outlierlab.app.keys.roles import Role
    from outlierlab.app.keys.schemas import KeyRequest
    from outlierlab.app.keys.service import create_key
    from outlierlab.app.server import make_server

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the folder is deleted on that signal too.
    with TemporaryDirectory(prefix="outlierlab-demo-") as folder:
        os.environ["OUTLIERLAB_DATABASE_URL"] = f"sqlite:///{folder}/demo.db"
        migrate()
        with transaction() as session:
            key = create_key(session, KeyRequest(name="demo", role=Role.ADMIN)).key
        server = make_server("127.0.0.1", port, log_level="warning")
        cast(FastAPI, server.config.app).include_router(router)
        threading.Thread(target=give_tour, args=(server, key), daemon=True).start()
        server.run()
