from fastapi import Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from outlierlab.app.deliveries.schemas import DeliverySearch
from outlierlab.app.deliveries.service import list_deliveries
from outlierlab.app.keys.access import Viewer
from outlierlab.app.lookup import Paging
from outlierlab.app.requests import Database
from outlierlab.app.results.schemas import ResultSearch
from outlierlab.app.results.service import read_result, search_results, show_result
from outlierlab.app.results.tables import Result
from outlierlab.app.web import charts
from outlierlab.app.web.batch_names import name_batches
from outlierlab.app.web.features import Order, SampleFeatures
from outlierlab.app.web.paging import Leaf, PageNumber
from outlierlab.app.web.ranking import urgency
from outlierlab.app.web.rendering import page_router, render

router = page_router()


@router.get("/results/{id}")
def sample(
    _: Viewer,
    request: Request,
    session: Database,
    id: str,
    feature: str = "",
    sort: Order = "-distance",
    page: PageNumber = 1,
) -> Response:
    row = read_result(session, id)
    result, features = show_result(row), SampleFeatures(row)
    leaf = Leaf.of(features.search(feature, sort), page)
    history = search_results(session, ResultSearch(patient_id=result.patient_id, current=True), Paging()).items
    history.sort(key=lambda other: other.collected_at or other.created_at)
    return render(
        request,
        "sample.html",
        result=result,
        row=row,
        names=name_batches(session, (other.batch_id for other in [result, *history])),
        ranked_ids=_ranked_ids(session, row),
        drivers=features.drivers(result.top_features),
        leaf=leaf,
        features=[features.row(column) for column in leaf.rows],
        sort=sort,
        failing=list_deliveries(session, DeliverySearch(result_id=id, failing=True), Paging()).items,
        history=history,
        history_chart=charts.history(history, id),
    )


def _ranked_ids(session: Session, result: Result) -> list[str]:
    """The results of its batch as the batch's page lists them, with this one for its sample."""
    query = select(Result.measurement_number, Result.id, Result.verdict).filter_by(batch_number=result.batch_number)
    rows = session.execute(query.order_by(Result.measurement_number, Result.number))
    latest = {number: (id, verdict) for number, id, verdict in rows}
    latest[result.measurement_number] = (result.id, result.verdict)
    return [id for id, _ in sorted(latest.values(), key=lambda pair: urgency(pair[1]))]
