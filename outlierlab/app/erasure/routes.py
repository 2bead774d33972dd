from fastapi import APIRouter

from outlierlab.app.erasure.schemas import Erased, Erasure
from outlierlab.app.erasure.service import erase_patient
from outlierlab.app.keys.access import Admin
from outlierlab.app.requests import Database
from outlierlab.app.strict_json import StrictJsonRoute

router = APIRouter(tags=["audit"], route_class=StrictJsonRoute)


@router.post("/v1/erasures")
def erase(_: Admin, session: Database, asked: Erasure) -> Erased:
    """Erase a patient everywhere, reference cohorts included. This can't be undone."""
    return erase_patient(session, asked.patient_id)
