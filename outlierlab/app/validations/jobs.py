"""The job that takes a validation from queued to done or failed."""

import logging
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from outlierlab import __version__
from outlierlab.app.columns import now
from outlierlab.app.database import take_write_turn, transaction
from outlierlab.app.jobs import fitting
from outlierlab.app.jobs.queue import Queue, job
from outlierlab.app.lookup import find
from outlierlab.app.validations.running import run_stored_validation, stored_patients
from outlierlab.app.validations.tables import Validation
from outlierlab.models.errors import InputError
from outlierlab.models.validation.findings import PValues
from outlierlab.models.validation.plan import OverlapError
from outlierlab.models.validation.report import Progress, ValidationReport

log = logging.getLogger(__name__)
MAX_ATTEMPTS = 5  # Each starts from the beginning.
WATCH_SECONDS = 0.5


@job(Queue("validations", per_worker=1))
def validation_job(validation_id: str) -> None:
    try:
        if _start(validation_id):
            _run(validation_id)
    except OperationalError:
        raise  # The job is tried again when the database is back.
    except OverlapError:  # An id was corrected while the validation waited.
        _fail(validation_id, "A patient is in the reference too. Start the validation again to see who.")
    except InputError as error:
        _fail(validation_id, str(error))
    except Exception:
        log.exception("Validation %s failed", validation_id)
        _fail(validation_id, "The validation failed on an error in the service. Its log has the place.")


def unfinished(session: Session, validation_id: str) -> Validation | None:
    """The validation, unless it is done, failed or cancelled."""
    take_write_turn(session)
    validation = find(session, Validation, validation_id)
    return None if validation.finished_at else validation


def _start(validation_id: str) -> bool:
    with transaction() as session:
        if validation := unfinished(session, validation_id):
            if validation.attempts >= MAX_ATTEMPTS:
                raise InputError(f"The validation was interrupted {validation.attempts} times. Start it again.")
            validation.state, validation.attempts = "running", validation.attempts + 1
        return validation is not None


def _run(validation_id: str) -> None:
    """Leaving this kills the process with all its workers. A cancel comes through the database, from any machine."""
    process = fitting.FitProcess(limit="validation_seconds", uses_joblib=True)
    with ThreadPoolExecutor(1) as waiter, process:
        answer = waiter.submit(process.run, run_stored_validation, validation_id)
        while not wait([answer], WATCH_SECONDS).done:
            if fitting.batches.closed:
                raise SystemExit  # The worker is stopping, and the job stays pending for the next one.
            with suppress(OperationalError), transaction() as session:
                if session.scalar(select(Validation.finished_at).filter_by(id=validation_id)):
                    return
    _finish(validation_id, *answer.result())


def _finish(validation_id: str, report: ValidationReport, p_values: dict[int, PValues]) -> None:
    with transaction() as session:
        if validation := unfinished(session, validation_id):
            validation.state, validation.finished_at, validation.software_version = "done", now(), __version__
            validation.report, validation.progress = report, Progress(share=1)
            for patient in stored_patients(session, validation):
                patient.p_values = dict(p_values[patient.measurement_number])


def _fail(validation_id: str, reason: str) -> None:
    with transaction() as session:
        if validation := unfinished(session, validation_id):
            validation.state, validation.finished_at, validation.error = "failed", now(), reason
