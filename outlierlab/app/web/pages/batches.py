from fastapi import Request, Response

from outlierlab.app.batches.service import list_batches, show_batch
from outlierlab.app.batches.tables import Batch
from outlierlab.app.cohorts.service import find_version
from outlierlab.app.keys.access import Viewer
from outlierlab.app.lookup import find
from outlierlab.app.requests import Database
from outlierlab.app.web import charts
from outlierlab.app.web.batch_names import name_batches
from outlierlab.app.web.paging import Leaf, PageNumber, Screenful
from outlierlab.app.web.ranking import urgency
from outlierlab.app.web.rendering import page_router, render
from outlierlab.models.detectors import describe_detectors

router = page_router()


@router.get("/batches")
def batches(_: Viewer, request: Request, session: Database, paging: Screenful, cohort: str | None = None) -> Response:
    found = list_batches(session, paging, cohort=cohort)
    names = name_batches(session, (batch.id for batch in found.items))
    return render(request, "batches.html", found=found, names=names, cohort=cohort)


@router.get("/batches/{id}")
def batch(_: Viewer, request: Request, session: Database, id: str, page: PageNumber = 1) -> Response:
    row = find(session, Batch, id)
    view = show_batch(session, row)
    ranked = sorted(view.results or [], key=urgency)
    report = view.report
    return render(
        request,
        "batch.html",
        batch=view,
        name=name_batches(session, [id])[id],
        layout=row.upload.layout,
        ranked=ranked,
        common_notes=[note for first in ranked[:1] for note in first.notes if all(note in r.notes for r in ranked)],
        leaf=Leaf.of(ranked, page),
        # One that replaces an earlier result is a correction, which is not released in passing.
        unflagged=[
            result.id
            for result in ranked
            if result.flag is False
            and result.status == "preliminary"
            and not (result.superseded_by or result.supersedes)
        ],
        ranking=report and charts.ranking(ranked, report),
        components=report and charts.components(ranked, report),
        drift=report and charts.drift(report.qc),
        newest=find_version(session, view.cohort),
        detectors=describe_detectors(),
    )
