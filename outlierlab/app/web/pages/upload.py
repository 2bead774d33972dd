from typing import Annotated

from fastapi import Form, Request, Response

from outlierlab.app.cohorts.service import list_cohorts
from outlierlab.app.keys.access import Analyst, Reviewer
from outlierlab.app.previews.service import preview_files
from outlierlab.app.requests import Database
from outlierlab.app.uploads.forms import FilesForm
from outlierlab.app.web.paging import EVERY_COHORT
from outlierlab.app.web.rendering import page_router, render
from outlierlab.models.detectors import describe_detectors
from outlierlab.models.settings import Settings

router = page_router()


@router.get("/upload")
def upload(_: Analyst, request: Request, session: Database) -> Response:
    return render(request, "upload.html", cohorts=list_cohorts(session, EVERY_COHORT).items)


@router.get("/new-cohort")
def new_cohort(_: Reviewer, request: Request) -> Response:
    return render(request, "new_cohort.html", detectors=describe_detectors(), settings=Settings())


@router.post("/preview")
def preview(
    _: Analyst, request: Request, session: Database, files: FilesForm, cohort: Annotated[str | None, Form()] = None
) -> Response:
    return render(request, "preview.html", preview=preview_files(session, files, cohort))
