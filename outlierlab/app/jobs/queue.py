"""Jobs on DBOS queues, enqueued in the transaction that makes their work."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import event
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from outlierlab.app.database import engine

APPLICATION = "outlierlab"
# Not the software's version: DBOS runs only jobs of its own version, and an upgrade must not strand any.
JOBS_VERSION = "1"
# Well above the attempts of a row: that must fail with its reason before DBOS gives its job up in silence.
MAX_RECOVERIES = 50


@dataclass(frozen=True)
class Queue:
    name: str
    per_worker: int


@dataclass(frozen=True)
class Job:
    name: str
    queue: Queue

    def enqueue(self, session: Session, id: str) -> None:
        """Run the job for this id, if and when the session commits."""
        _client().enqueue_in_transaction(
            session, {"workflow_name": self.name, "queue_name": self.queue.name, "app_version": JOBS_VERSION}, id
        )
        event.listen(session, "after_commit", lambda _: DBOS.wake_queue(self.queue.name), once=True)


QUEUES: set[Queue] = set()


def job(queue: Queue) -> Callable[[Callable[[str], None]], Job]:
    """Make a job of a function of one id. It runs at least once, so it must be safe to run twice."""

    def register(work: Callable[[str], None]) -> Job:
        step = DBOS.step(
            retries_allowed=True,
            max_attempts=10_000,
            backoff_rate=1,
            interval_seconds=2,
            should_retry=lambda error: isinstance(error, OperationalError),
        )(work)

        @DBOS.workflow(name=work.__name__, max_recovery_attempts=MAX_RECOVERIES)
        def workflow(id: str) -> None:
            step(id)

        QUEUES.add(queue)
        return Job(work.__name__, queue)

    return register


@cache
def _client() -> DBOSClient:
    return DBOSClient(
        system_database_engine=engine(), serializer=DBOSPortableJSONSerializer(), application_name=APPLICATION
    )
