from typing import Annotated

from fastapi import APIRouter, Depends

from outlierlab.app.audit.schemas import AuditSearch, EntryView
from outlierlab.app.audit.service import search_trail
from outlierlab.app.keys.access import Admin
from outlierlab.app.lookup import Page
from outlierlab.app.requests import Database, PageQuery
from outlierlab.app.searches import only_parameters

router = APIRouter(tags=["audit"])


@router.get("/v1/audit", dependencies=[only_parameters(*AuditSearch.model_fields)])
def search_audit_trail(
    _: Admin, session: Database, search: Annotated[AuditSearch, Depends()], paging: PageQuery
) -> Page[EntryView]:
    """Every change, and every read of patient results, newest first."""
    return search_trail(session, search, paging)
