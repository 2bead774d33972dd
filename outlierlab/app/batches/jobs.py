"""The job that takes a batch from queued to done or failed."""

import logging

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from outlierlab import __version__
from outlierlab.app.audit.service import record
from outlierlab.app.batches.scoring import score_stored_batch
from outlierlab.app.batches.tables import Batch
from outlierlab.app.cohorts.service import find_version
from outlierlab.app.columns import now
from outlierlab.app.database import take_write_turn, transaction
from outlierlab.app.jobs import fitting
from outlierlab.app.jobs.queue import MAX_RECOVERIES, Queue, job
from outlierlab.app.lookup import find
from outlierlab.app.results.release import release_batch
from outlierlab.app.results.schemas import Release
from outlierlab.app.results.succession import store_results
from outlierlab.models.errors import InputError
from outlierlab.models.outcome import ScoredBatch

log = logging.getLogger(__name__)


# Two at a time, so that the fit process has the next batch while the last one's results are stored.
@job(Queue("batches", per_worker=2))
def score_batch_job(batch_id: str) -> None:
    try:
        if _start(batch_id):
            _finish(batch_id, *fitting.batches.run(score_stored_batch, batch_id))
    except OperationalError:
        raise  # The job is tried again when the database is back.
    except InputError as error:
        _fail(batch_id, str(error))
    except Exception:
        log.exception("Batch %s failed", batch_id)
        _fail(batch_id, "Scoring failed on an error in the service. Its log has the place.")


def _unfinished(session: Session, batch_id: str) -> Batch | None:
    """The batch, unless an earlier run of this job has finished it."""
    take_write_turn(session)
    batch = find(session, Batch, batch_id)
    return None if batch.is_finished else batch


def _start(batch_id: str) -> bool:
    with transaction() as session:
        if batch := _unfinished(session, batch_id):
            if batch.attempts >= MAX_RECOVERIES - 1:  # Before DBOS gives the job up and leaves the batch running.
                raise InputError(f"Scoring was interrupted {batch.attempts} times. Score the batch again.")
            batch.state, batch.attempts = "running", batch.attempts + 1
        return batch is not None


def _finish(batch_id: str, numbers: list[int], scored: ScoredBatch) -> None:
    with transaction() as session:
        if batch := _unfinished(session, batch_id):
            # Other settings than the cohort's are the uploader's choice, which no reviewer has approved.
            routine = batch.settings == batch.version.settings and not batch.rescored_from
            batch.state, batch.finished_at, batch.software_version = "done", now(), __version__
            batch.report, batch.settings = scored.report, scored.report.settings
            batch.warnings = [*batch.warnings, *scored.report.warnings]
            batch.held_reason = scored.report.held_reason
            flags = store_results(session, batch, numbers, scored)
            record(session, "batch.score", batch.id)
            if routine and find_version(session, batch.cohort).auto_release and not batch.held_reason:
                release_batch(session, batch.id, Release(results=[id for id, flag in flags.items() if flag is False]))


def _fail(batch_id: str, reason: str) -> None:
    with transaction() as session:
        if batch := _unfinished(session, batch_id):
            batch.state, batch.finished_at, batch.error = "failed", now(), reason
            record(session, "batch.fail", batch.id)
