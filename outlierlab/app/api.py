"""The web application: every feature's routes behind one set of guards."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from fastapi import FastAPI
from fastapi.concurrency import contextmanager_in_threadpool
from fastapi_offline import FastAPIOffline
from starlette.middleware.authentication import AuthenticationMiddleware

from outlierlab import __version__
from outlierlab.app import problems
from outlierlab.app.audit import routes as audit
from outlierlab.app.batches import routes as batches
from outlierlab.app.cohorts import routes as cohorts
from outlierlab.app.deliveries import routes as deliveries
from outlierlab.app.detectors import routes as detectors
from outlierlab.app.erasure import routes as erasure
from outlierlab.app.feed import routes as feed
from outlierlab.app.fhir import routes as fhir
from outlierlab.app.hl7 import routes as hl7
from outlierlab.app.jobs.worker import working
from outlierlab.app.keys import routes as keys
from outlierlab.app.keys.access import KeyBackend
from outlierlab.app.operations import routes as operations
from outlierlab.app.operations.body_limit import BodyLimit
from outlierlab.app.operations.rate_limit import RateLimit
from outlierlab.app.operations.request_log import RequestLog
from outlierlab.app.orders import routes as orders
from outlierlab.app.previews import routes as previews
from outlierlab.app.results import routes as results
from outlierlab.app.scans import routes as scans
from outlierlab.app.validations import routes as validations
from outlierlab.app.web import routes as web
from outlierlab.app.web.serving import serve_browsers

FEATURES = (
    *(previews, cohorts, batches, results, detectors, validations, scans),
    *(orders, hl7, fhir, deliveries, feed),
    *(keys, audit, erasure, operations, web),
)


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with contextmanager_in_threadpool(working()):
        yield


def create_app() -> FastAPI:
    app = FastAPIOffline(
        title="OutlierLab",
        version=__version__,
        summary="Screens metabolomics batches against a reference cohort. A screening aid, not a medical device.",
        lifespan=_lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        responses=cast(Any, problems.DOCUMENTED),
    )
    problems.answer_with_problems(app)
    # The last one added sees a request first.
    app.add_middleware(BodyLimit)
    app.add_middleware(RateLimit)
    app.add_middleware(AuthenticationMiddleware, backend=KeyBackend())
    app.add_middleware(RequestLog)
    serve_browsers(app)
    for feature in FEATURES:
        app.include_router(feature.router)
    return app
