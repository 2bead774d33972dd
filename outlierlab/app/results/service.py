from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from outlierlab.app.batches.tables import Batch
from outlierlab.app.lookup import Page, Paging, find, newest_first
from outlierlab.app.results.schemas import Provenance, ResultSearch, ResultView
from outlierlab.app.results.tables import Result
from outlierlab.app.uploads.tables import Measurement
from outlierlab.models.outcome import ScoredBatch

FLAGS = {"true": True, "false": False, "null": None}


def store_results(session: Session, batch: Batch, numbers: Sequence[int], scored: ScoredBatch) -> None:
    """Store each verdict with the measurement that it is about."""
    rows = session.scalars(select(Measurement).filter_by(upload_number=batch.upload_number))
    measurements = {row.number: row for row in rows}
    for row, verdict in sorted(scored.verdicts.items()):
        measurement = measurements[numbers[row]]
        session.add(
            Result(
                batch=batch,
                measurement=measurement,
                sample_id=measurement.sample_id,
                patient_id=measurement.patient_id,
                order_id=measurement.order_id,
                collected_at=measurement.collected_at,
                flag=verdict.flag,
                verdict=verdict,
                z=scored.z.get(row),
            )
        )


def show_result(result: Result) -> ResultView:
    """A result with what it was computed from."""
    return ResultView(
        **dict(result.verdict),
        **dict(Provenance.model_validate(result.batch)),
        id=result.id,
        batch_id=result.batch.id,
        sample_id=result.sample_id,
        patient_id=result.patient_id,
        order_id=result.order_id,
        collected_at=result.collected_at,
        created_at=result.created_at,
        status=result.status,
        detector=result.batch.settings.detector,
    )


def batch_results(session: Session, batch: Batch) -> list[ResultView]:
    """All results of a batch, in file order."""
    query = select(Result).filter_by(batch_number=batch.number).order_by(Result.number)
    return [show_result(result) for result in session.scalars(query)]


def search_results(session: Session, search: ResultSearch, paging: Paging) -> Page[ResultView]:
    """The results that meet every condition given."""
    query = select(Result).filter_by(**search.model_dump(include={"sample_id", "patient_id"}, exclude_none=True))
    if search.batch_id is not None:
        query = query.filter_by(batch_number=find(session, Batch, search.batch_id).number)
    if search.flag is not None:
        query = query.filter_by(flag=FLAGS[search.flag])
    if search.since is not None:
        query = query.where(Result.created_at >= search.since)
    if search.until is not None:
        query = query.where(Result.created_at < search.until)
    return newest_first(session, query, paging, show_result)
