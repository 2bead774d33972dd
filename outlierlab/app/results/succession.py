"""Storing a batch's results, and which earlier results they take the place of."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from outlierlab.app.batches.tables import Batch
from outlierlab.app.columns import new_id
from outlierlab.app.results.tables import Result
from outlierlab.app.uploads.tables import Measurement
from outlierlab.models.outcome import ScoredBatch


def results_by_measurement(session: Session, upload_number: int) -> dict[int, list[Result]]:
    """The results of every scoring of an upload, oldest first."""
    lineages = defaultdict(list)
    query = select(Result).join(Batch).where(Batch.upload_number == upload_number).order_by(Result.number)
    for result in session.scalars(query.execution_options(populate_existing=True)):
        lineages[result.measurement_number].append(result)
    return lineages


def supersede(earlier: Result, later_id: str) -> None:
    earlier.superseded_by, earlier.current = later_id, False


def store_results(
    session: Session, batch: Batch, numbers: Sequence[int], scored: ScoredBatch
) -> dict[str, bool | None]:
    """A new result replaces one that was never released at once, and a released one when it is released itself.

    Returns the flag of each new result, by its id.
    """
    rows = session.scalars(select(Measurement).filter_by(upload_number=batch.upload_number))
    measurements = {row.number: row for row in rows}
    lineages = results_by_measurement(session, batch.upload_number)
    results: list[dict[str, Any]] = []
    for row, verdict in sorted(scored.verdicts.items()):
        if (measurement := measurements.get(numbers[row])) is None:
            continue  # Erased while it was being scored.
        lineage = [earlier for earlier in lineages[measurement.number] if not earlier.superseded_by]
        standing = [earlier for earlier in lineage if earlier.is_released]
        result: dict[str, Any] = {
            "id": new_id(),
            "batch_number": batch.number,
            "measurement_number": measurement.number,
            "sample_id": measurement.sample_id,
            "patient_id": measurement.patient_id,
            "order_id": measurement.order_id,
            "collected_at": measurement.collected_at,
            "current": not standing,
            "supersedes": (standing or lineage)[-1].id if lineage else None,
            "flag": verdict.flag,
            "verdict": verdict,
            "z": scored.z.get(row),
        }
        for earlier in lineage:
            if not earlier.is_released:
                supersede(earlier, result["id"])
        results.append(result)
    if results:
        session.execute(insert(Result).execution_options(render_nulls=True), results)
    recount(session, batch.upload_number)
    return {result["id"]: result["flag"] for result in results}


def recount(session: Session, upload_number: int) -> None:
    """Bring the counts of an upload's finished batches up to date."""
    for batch in session.scalars(select(Batch).filter_by(upload_number=upload_number, state="done")).all():
        waiting = (Result.status == "preliminary") & Result.superseded_by.is_(None)
        query = select(Result.measurement_number, Result.flag, waiting).filter_by(batch_number=batch.number)
        rows = session.execute(query).all()
        flags = list({number: flag for number, flag, _ in rows}.values())
        batch.n_results, batch.n_flagged, batch.n_unjudged = len(flags), flags.count(True), flags.count(None)
        batch.n_waiting = sum(is_waiting for _, _, is_waiting in rows)
