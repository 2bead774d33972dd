from fastapi import APIRouter

from outlierlab.app.keys.access import Viewer
from outlierlab.app.lookup import Page
from outlierlab.models.detectors import DetectorInfo, describe_detectors

router = APIRouter(tags=["detectors"])


@router.get("/v1/detectors")
def list_detectors(_: Viewer) -> Page[DetectorInfo]:
    """Every detector, with its parameters and their defaults."""
    return Page(items=describe_detectors())
