import re
from collections.abc import Callable

from pydantic import BaseModel, Field
from sqlalchemy import delete, event, select
from sqlalchemy.orm import Session

from outlierlab.app.audit.service import record
from outlierlab.app.batches.tables import Batch
from outlierlab.app.cohorts.reference import load_reference_table
from outlierlab.app.cohorts.tables import CohortVersion, Member
from outlierlab.app.columns import new_id
from outlierlab.app.database import empty_write_ahead_log, take_write_turn
from outlierlab.app.errors import NotFoundError
from outlierlab.app.orders.service import erase_orders
from outlierlab.app.results.succession import recount
from outlierlab.app.results.tables import Change, Result
from outlierlab.app.uploads.tables import Measurement, Upload
from outlierlab.models.profile import build_profile

ERASED = "(erased)"
VERSION_WARNING = "Samples were erased from this version. Scoring against it no longer repeats its earlier results."


class Erased(BaseModel):
    measurements: int
    results: int
    orders: int
    cohort_versions: int = Field(description="Versions that lost a reference sample.")


def erase_patient(session: Session, patient_id: str) -> Erased:
    """Delete all that is about one patient. Deliveries, outcomes and validation scores go with their rows."""
    take_write_turn(session)
    measurements = session.scalars(select(Measurement).filter_by(patient_id=patient_id)).all()
    numbers = [row.number for row in measurements]
    # Results that were once filed under this patient by mistake go too; their measurements are someone else's.
    theirs = (Result.patient_id == patient_id) | Result.measurement_number.in_(numbers)
    results = session.execute(select(Result.id, Batch.upload_number).join(Batch).where(theirs)).all()
    holding = select(Member.version_number).where(Member.measurement_number.in_(numbers))
    versions = session.scalars(select(CohortVersion).where(CohortVersion.number.in_(holding))).all()
    orders = erase_orders(session, patient_id)
    if not (measurements or results or orders):
        raise NotFoundError("Nothing is stored under this patient id.")

    session.execute(delete(Result).where(theirs))
    session.execute(delete(Measurement).filter_by(patient_id=patient_id))
    ids = {patient_id, *(row.sample_id for row in measurements), *(row.order_id or patient_id for row in measurements)}
    scrub = _scrubber(ids)
    for number in {row.upload_number for row in measurements} | {number for _, number in results}:
        _scrub_upload(session, number, scrub)
        recount(session, number)
    for version in versions:
        _rebuild(session, version, scrub)
    record(session, "patient.erase", *(id for id, _ in results), *(version.id for version in versions))
    event.listen(session, "after_commit", lambda _: empty_write_ahead_log(), once=True)
    return Erased(measurements=len(measurements), results=len(results), orders=orders, cohort_versions=len(versions))


def _scrubber(ids: set[str]) -> Callable[[str], str]:
    """Replaces these ids where they stand as words. A bare number counts only in quotes, as messages write ids."""
    words = [rf'(?<="){id}(?=")' if id.isdecimal() and len(id) < 5 else re.escape(id) for id in ids]
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(sorted(words, key=len, reverse=True))})(?![\w-])")
    return lambda text: pattern.sub(ERASED, text)


def _scrub_upload(session: Session, number: int, scrub: Callable[[str], str]) -> None:
    upload = session.get_one(Upload, number)
    upload.warnings = [scrub(warning) for warning in upload.warnings]
    for batch in session.scalars(select(Batch).filter_by(upload_number=number)):
        batch.warnings = [scrub(warning) for warning in batch.warnings]
        batch.error = batch.error and scrub(batch.error)
        batch.rescore_reason = batch.rescore_reason and scrub(batch.rescore_reason)
    for change in session.scalars(select(Change).join(Result).join(Batch).where(Batch.upload_number == number)):
        change.reason = change.reason and scrub(change.reason)
        change.comment = change.comment and scrub(change.comment)


def _rebuild(session: Session, version: CohortVersion, scrub: Callable[[str], str]) -> None:
    """Derive again what a version keeps of its samples: its quantiles can be one person's measured values."""
    table = load_reference_table(session, version)
    version.fit_key = new_id()
    version.n_samples = len({sample.sample_id for sample in table.samples if sample.is_person})
    version.warnings = list(dict.fromkeys([*map(scrub, version.warnings), VERSION_WARNING]))
    if version.n_samples:
        version.profile = build_profile(table, version.settings)
