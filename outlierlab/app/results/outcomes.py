"""What samples turned out to be, and the samples that this makes useful."""

from collections.abc import Sequence

from sqlalchemy import select, tuple_
from sqlalchemy.orm import Session, aliased

from outlierlab.app.audit.service import record
from outlierlab.app.batches.tables import Batch
from outlierlab.app.columns import now
from outlierlab.app.database import actor, take_write_turn
from outlierlab.app.lookup import find
from outlierlab.app.results.schemas import OutcomeRequest
from outlierlab.app.results.tables import Outcome, OutcomeKind, Result
from outlierlab.app.uploads.service import injections_of, load_measurements
from outlierlab.app.uploads.tables import Measurement


def record_outcome(session: Session, result_id: str, asked: OutcomeRequest) -> Result:
    """Record, or replace, the outcome of a result's sample."""
    take_write_turn(session)
    result = find(session, Result, result_id)
    who_and_when = {"created_by": actor(session), "created_at": now()}
    session.merge(Outcome(measurement_number=result.measurement_number, **dict(asked), **who_and_when))
    for injection in injections_of(session, result.measurement):
        injection.diagnosis = asked.diagnosis
    record(session, f"result.outcome.{asked.kind}", result.id)
    return find(session, Result, result_id)


def confirmed_patients(session: Session, cohort: str) -> Sequence[Measurement]:
    """The samples scored against a cohort whose diagnosis has been confirmed."""
    return _with_outcome(session, cohort, "confirmed")


def confirmed_normals(session: Session, cohort: str) -> Sequence[Measurement]:
    """The samples scored against a cohort that have been confirmed as normal."""
    return _with_outcome(session, cohort, "normal")


def _with_outcome(session: Session, cohort: str, kind: OutcomeKind) -> Sequence[Measurement]:
    judged = aliased(Measurement)
    samples = (
        select(judged.upload_number, judged.sample_id)
        .join(Outcome, Outcome.measurement_number == judged.number)
        .where(Outcome.kind == kind)
        .where(judged.upload_number.in_(select(Batch.upload_number).where(Batch.version.has(name=cohort))))
    )
    rows = load_measurements(session, tuple_(Measurement.upload_number, Measurement.sample_id).in_(samples))
    # A sample that was run again counts once, by its last run, with all its replicates there.
    last_upload = {row.sample_id: row.upload_number for row in rows}
    return [row for row in rows if row.upload_number == last_upload[row.sample_id]]
