"""Processes for heavy fits: they can be killed, and they leave the web process free to answer."""

import importlib
import multiprocessing
import os
import threading
from collections.abc import Callable
from typing import TypeVar

from pebble import ProcessExpired, ProcessPool

from outlierlab.app.config import config
from outlierlab.models.errors import LimitError

Answer = TypeVar("Answer")


class FitProcess:
    """One process that runs one function at a time and keeps its caches between them."""

    def __enter__(self) -> None:
        self._pool = ProcessPool(1, initializer=_prepare, context=multiprocessing.get_context("spawn"))
        self._pool.schedule(importlib.invalidate_caches)  # Starts the process now, not at the first upload.

    def __exit__(self, *_: object) -> None:
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._pool.join()

    def run(self, work: Callable[..., Answer], *arguments: object) -> Answer:
        seconds = config().fit_seconds
        try:
            return self._pool.schedule(work, arguments, timeout=seconds).result()
        except TimeoutError:
            raise LimitError(f"The fit was stopped after {seconds:g} s (OUTLIERLAB_FIT_SECONDS).") from None
        except (MemoryError, ProcessExpired):
            raise LimitError("The fit ran out of memory, or its process was killed.") from None


def _prepare() -> None:
    from threadpoolctl import threadpool_limits

    threading.Thread(target=_end_with_parent, daemon=True).start()
    importlib.import_module("outlierlab.app.batches.scoring")
    threadpool_limits(config().threads)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


batches = FitProcess()
