"""This process as a worker: it takes jobs from the queues, and those of workers that have died."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dbos import DBOS, DBOSPortableJSONSerializer
from sqlalchemy.exc import OperationalError

from outlierlab.app.columns import new_id
from outlierlab.app.database import engine
from outlierlab.app.jobs import fitting
from outlierlab.app.jobs.life_lock import life_lock
from outlierlab.app.jobs.queue import APPLICATION, JOBS_VERSION, QUEUES

log = logging.getLogger(__name__)
POLL_SECONDS = 0.25
ADOPT_SECONDS = 5


@contextmanager
def working() -> Iterator[None]:
    """Run the jobs that have been imported, for as long as the block lasts."""
    me, stop = new_id(), threading.Event()
    with life_lock(me), fitting.batches:
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": JOBS_VERSION,
                "executor_id": me,
                "system_database_url": engine().url.render_as_string(hide_password=False),
                "system_database_engine": engine(),
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        DBOS.launch()
        for queue in QUEUES:
            DBOS.register_queue(queue.name, worker_concurrency=queue.per_worker, polling_interval_sec=POLL_SECONDS)
        adopter = threading.Thread(target=_adopt_orphans, args=(me, stop), daemon=True)
        adopter.start()
        try:
            yield
        finally:
            stop.set()
            adopter.join()
            DBOS.destroy(workflow_completion_timeout_sec=20)


def _adopt_orphans(me: str, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
            for other in {job.executor_id for job in running if job.executor_id} - {me}:
                with life_lock(other) as is_dead:
                    if is_dead:
                        DBOS.recover_workflows([other])
        except OperationalError:
            log.warning("The database is not available")
        stop.wait(ADOPT_SECONDS)
