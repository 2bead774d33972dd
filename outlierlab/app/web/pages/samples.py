from fastapi import Request, Response

from outlierlab.app.deliveries.schemas import DeliverySearch
from outlierlab.app.deliveries.service import list_deliveries
from outlierlab.app.keys.access import Viewer
from outlierlab.app.lookup import Paging
from outlierlab.app.orders.service import ordered_since
from outlierlab.app.requests import Database
from outlierlab.app.results.schemas import ResultSearch
from outlierlab.app.results.service import read_result, search_results, show_result
from outlierlab.app.web import charts
from outlierlab.app.web.batch_names import name_batches
from outlierlab.app.web.features import SampleFeatures, Sorting
from outlierlab.app.web.paging import Leaf, PageNumber
from outlierlab.app.web.ranking import ranked_ids
from outlierlab.app.web.rendering import page_router, render

router = page_router()


@router.get("/results/{id}")
def sample(
    _: Viewer,
    request: Request,
    session: Database,
    id: str,
    feature: str = "",
    sort: Sorting = "-distance",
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
        ranked_ids=list((ranked_ids(session, row.batch_number) | {row.measurement_number: id}).values()),
        contradicted=ordered_since(session, row.batch.upload, [row] if row.is_waiting else []),
        drivers=features.drivers(result.top_features),
        leaf=leaf,
        features=[features.row(column) for column in leaf.rows],
        sort=sort,
        failing=list_deliveries(session, DeliverySearch(result_id=id, failing=True), Paging()).items,
        history=history,
        history_chart=charts.history(history, id),
    )
