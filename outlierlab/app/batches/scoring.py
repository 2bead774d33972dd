"""Scoring a stored batch. This runs in the fit process, and only reads the database."""

from sqlalchemy.orm import Session

from outlierlab.app.batches.tables import Batch
from outlierlab.app.cohorts.reference import fitted_reference
from outlierlab.app.database import transaction
from outlierlab.app.lookup import find
from outlierlab.app.reading import match_features
from outlierlab.app.uploads.service import as_table, load_measurements
from outlierlab.app.uploads.tables import Measurement
from outlierlab.models.outcome import ScoredBatch
from outlierlab.models.pipeline import score_batch
from outlierlab.models.table import Table


def load_batch_table(session: Session, batch: Batch) -> tuple[list[int], Table]:
    """The numbers of a batch's measurements, and their table as it was read."""
    measurements = load_measurements(session, Measurement.upload_number == batch.upload_number)
    return [row.number for row in measurements], as_table(batch.upload, measurements)


def score_stored_batch(batch_id: str) -> tuple[list[int], ScoredBatch]:
    """The numbers of a batch's measurements, and what the pipeline says of those rows."""
    with transaction() as session:
        batch = find(session, Batch, batch_id)
        numbers, table = load_batch_table(session, batch)
        matched = match_features(table, batch.version.features, batch.upload.options)
        reference = fitted_reference(session, batch.version, batch.settings)
    return numbers, score_batch(reference, matched.table)
