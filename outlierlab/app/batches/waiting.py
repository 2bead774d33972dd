"""Answering an upload: with its results if they come in time, else with where to find them."""

import asyncio
import time
from collections.abc import Callable

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select
from sqlalchemy.orm import Session

from outlierlab.app.batches.schemas import BatchView
from outlierlab.app.batches.service import show_batch
from outlierlab.app.batches.tables import Batch
from outlierlab.app.database import transaction
from outlierlab.app.keys.access import Caller
from outlierlab.app.lookup import find


async def submit_and_wait(
    caller: Caller, submit: Callable[[Session], Batch], seconds: float, response: Response
) -> BatchView:
    """Commit the batch, then wait for it without holding a thread or a connection."""

    def commit() -> str:
        with transaction(caller.name) as session:
            return submit(session).id

    batch_id = await run_in_threadpool(commit)
    start = time.monotonic()
    # Any worker on any machine may score it, so ask the database: often at first, so that waiting adds about a tenth.
    while (waited := time.monotonic() - start) < seconds and not await run_in_threadpool(_is_finished, batch_id):
        await asyncio.sleep(min(max(waited / 10, 0.005), 0.5))
    view = await run_in_threadpool(_show, caller, batch_id)
    response.status_code = 201 if view.finished_at else 202
    response.headers["Location"] = f"/v1/batches/{batch_id}"
    return view


def _is_finished(batch_id: str) -> bool:
    with transaction() as session:
        return session.scalar(select(Batch.finished_at).filter_by(id=batch_id)) is not None


def _show(caller: Caller, batch_id: str) -> BatchView:
    with transaction(caller.name) as session:
        return show_batch(session, find(session, Batch, batch_id))
