"""Services to measure, and their time and memory."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

import psutil

from tests.postgres import PROGRAMS, Postgres
from tests.service import Service

DATABASES = ("SQLite", "PostgreSQL") if PROGRAMS else ("SQLite",)


@contextmanager
def serving(database: str = "SQLite", **config: object) -> Iterator[Service]:
    with TemporaryDirectory() as folder:
        if database == "SQLite":
            with Service(f"sqlite:///{folder}/speed.db", folder, **config) as service:
                yield service
        else:
            with Postgres() as postgres, Service(postgres.new_database(), folder, **config) as service:
                yield service


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


class PeakMemory:
    """The most that any one process started from here holds during the block, sampled 20 times a second."""

    def __enter__(self) -> "PeakMemory":
        self.megabytes, self._stop = 0, threading.Event()
        self._watcher = threading.Thread(target=self._watch)
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._watcher.join()

    def _watch(self) -> None:
        while True:
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if "python" in child.exe():
                        self.megabytes = max(self.megabytes, child.memory_info().rss // 10**6)
            if self._stop.wait(0.05):
                return
