from fastapi import APIRouter

from outlierlab.app.keys import service
from outlierlab.app.keys.access import Admin
from outlierlab.app.keys.schemas import KeyRequest, KeyView, NewKey
from outlierlab.app.lookup import Page
from outlierlab.app.requests import Database, PageQuery
from outlierlab.app.strict_json import StrictJsonRoute

router = APIRouter(prefix="/v1/keys", tags=["keys"], route_class=StrictJsonRoute)


@router.post("", status_code=201)
def create_key(_: Admin, session: Database, request: KeyRequest) -> NewKey:
    """Make a key. Its secret is in this answer and nowhere else."""
    return service.create_key(session, request)


@router.get("")
def list_keys(_: Admin, session: Database, paging: PageQuery) -> Page[KeyView]:
    return service.list_keys(session, paging)


@router.delete("/{name:path}")
def revoke_key(_: Admin, session: Database, name: str) -> KeyView:
    return service.revoke_key(session, name)
