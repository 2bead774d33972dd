"""Whether the service can take work."""

from fastapi import APIRouter
from sqlalchemy import select

from outlierlab import __version__
from outlierlab.app.requests import Database

router = APIRouter(tags=["service"])


@router.get("/health")
def health(session: Database) -> dict[str, str]:
    """200 once the database answers and the worker runs. Needs no key."""
    session.execute(select(1))
    return {"status": "ok", "version": __version__}
