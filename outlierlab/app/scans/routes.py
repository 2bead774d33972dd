from typing import Annotated

from fastapi import APIRouter, Body

from outlierlab.app.cohorts.routes import Version
from outlierlab.app.keys.access import Analyst
from outlierlab.app.requests import Database
from outlierlab.app.scans import service
from outlierlab.app.scans.schemas import ScanRequest, ScanView
from outlierlab.app.strict_json import StrictJsonRoute

router = APIRouter(prefix="/v1", tags=["validations"], route_class=StrictJsonRoute)


@router.post("/cohorts/{name}/scans")
def scan_cohort(
    _: Analyst,
    session: Database,
    name: str,
    asked: Annotated[ScanRequest, Body(default_factory=ScanRequest)],
    version: Version = None,
) -> ScanView:
    """Look for outliers among the cohort's own samples, as `outlierlab scan` does in a file."""
    return service.scan_cohort(session, name, asked, version)
