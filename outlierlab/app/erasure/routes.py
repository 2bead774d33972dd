from typing import Annotated

from fastapi import APIRouter, Body

from outlierlab.app.erasure.service import Erased, erase_patient
from outlierlab.app.keys.access import Admin
from outlierlab.app.requests import Database
from outlierlab.app.strict_json import StrictJsonRoute
from outlierlab.app.text import Line

router = APIRouter(tags=["audit"], route_class=StrictJsonRoute)


@router.post("/v1/erasures")
def erase(_: Admin, session: Database, patient_id: Annotated[Line, Body(embed=True, examples=["P4"])]) -> Erased:
    """Erase a patient everywhere, reference cohorts included. This can't be undone."""
    return erase_patient(session, patient_id)
