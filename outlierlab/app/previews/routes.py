from typing import Annotated

from fastapi import APIRouter, Form

from outlierlab.app.keys.access import Analyst
from outlierlab.app.previews.schemas import Preview
from outlierlab.app.previews.service import preview_files
from outlierlab.app.requests import Database
from outlierlab.app.uploads.forms import FilesForm

router = APIRouter(prefix="/v1", tags=["batches"])

Cohort = Annotated[str | None, Form(description="The name of a cohort to match the features with.")]


@router.post("/previews")
def preview_upload(_: Analyst, session: Database, files: FilesForm, cohort: Cohort = None) -> Preview:
    """Say how a file would be read. Nothing is stored."""
    return preview_files(session, files, cohort)
