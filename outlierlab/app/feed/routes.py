from fastapi import APIRouter

from outlierlab.app.feed import service
from outlierlab.app.feed.schemas import Feed
from outlierlab.app.keys.access import Viewer
from outlierlab.app.requests import Database, PageQuery
from outlierlab.app.searches import only_parameters

router = APIRouter(prefix="/v1", tags=["feed"])


@router.get("/changes", dependencies=[only_parameters()])
def read_feed(_: Viewer, session: Database, paging: PageQuery) -> Feed:
    """Every release, correction and withdrawal after `cursor`, oldest first and each once."""
    return service.read_feed(session, paging)
