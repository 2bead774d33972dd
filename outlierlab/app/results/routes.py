from typing import Annotated

from fastapi import APIRouter, Depends

from outlierlab.app.keys.access import Viewer
from outlierlab.app.lookup import Page, find
from outlierlab.app.requests import Database, PageQuery
from outlierlab.app.results import service
from outlierlab.app.results.schemas import ResultSearch, ResultView
from outlierlab.app.results.tables import Result

router = APIRouter(prefix="/v1", tags=["results"])


@router.get("/patients/{patient_id:path}/results")
def patient_results(_: Viewer, session: Database, patient_id: str, paging: PageQuery) -> Page[ResultView]:
    """A patient's results, newest first. The id is percent-encoded, and may hold `/`."""
    return service.search_results(session, ResultSearch(patient_id=patient_id), paging)


@router.get("/results")
def search_results(
    _: Viewer, session: Database, search: Annotated[ResultSearch, Depends()], paging: PageQuery
) -> Page[ResultView]:
    """Results by batch, sample, patient, flag and time of scoring, newest first."""
    return service.search_results(session, search, paging)


@router.get("/results/{id}")
def show_result(_: Viewer, session: Database, id: str) -> ResultView:
    return service.show_result(find(session, Result, id))
