"""A batch as JSON instead of a file."""

import io
from dataclasses import dataclass
from itertools import chain
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StrictFloat

from outlierlab.app.batches.routes import NOT_YET, IdempotencyKey, Wait
from outlierlab.app.batches.schemas import BatchView
from outlierlab.app.batches.service import submit_batch
from outlierlab.app.batches.waiting import submit_and_wait
from outlierlab.app.keys.access import Analyst
from outlierlab.app.orders.schemas import Cell, Identifier, SampleDetails
from outlierlab.app.reading import Reading, ReadOptions
from outlierlab.app.reading.descriptions import Description, records_of
from outlierlab.app.reading.features import feature_named, kept_apart
from outlierlab.app.reading.limits import MAX_SAMPLES, check_size
from outlierlab.app.reading.samples import samples_of
from outlierlab.app.settings import SettingChanges
from outlierlab.app.strict_json import StrictJsonRoute
from outlierlab.app.uploads.service import Files
from outlierlab.models.errors import InputError
from outlierlab.models.table import Table

FeatureName = Annotated[str, Field(pattern=r"^[^\x00]*[^\x00\s][^\x00]*$")]


class JsonSample(SampleDetails):
    sample_type: Cell | None = Field(default=None, examples=["patient"])
    batch: Identifier | None = None
    run_order: StrictFloat | Cell | None = None
    diagnosis: Cell | None = None
    values: dict[FeatureName, Annotated[StrictFloat, Field(allow_inf_nan=False)] | None] = Field(
        fail_fast=True,
        description="By feature. One that is null, or that only other samples have, is an empty cell.",
        examples=[{"phenylalanine": 812000, "tyrosine": 90400}],
    )


class JsonBatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    samples: list[JsonSample] = Field(min_length=1, max_length=MAX_SAMPLES, fail_fast=True)
    settings: SettingChanges = Field(default={}, description="For this batch alone.")
    options: ReadOptions = ReadOptions()


@dataclass(kw_only=True)
class JsonFiles(Files):
    """The body of the request stands in for the file, and is what `input_sha256` is taken from."""

    samples: list[JsonSample]

    def read(self) -> Reading:
        names = list(dict.fromkeys(chain.from_iterable(sample.values for sample in self.samples)))
        if not names:
            raise InputError("samples: no sample has any values.")
        check_size(len(self.samples), len(names))
        values = np.empty((len(self.samples), len(names)))
        for row, sample in zip(values, self.samples, strict=True):
            row[:] = list(map(sample.values.get, names))  # None becomes NaN.
        warnings: list[str] = []
        described = {name: self._described(name) for name in JsonSample.model_fields if name != "values"}
        samples = samples_of(records_of(described, self.options, warnings), self.options, warnings)
        features = kept_apart([feature_named(name) for name in names], warnings)
        return Reading(Table(samples, features, values), "JSON", warnings)

    def _described(self, name: str) -> Description:
        cells = ["" if (given := getattr(sample, name)) is None else str(given) for sample in self.samples]
        return Description(name, cells, lambda at: f"samples.{at}.{name}")


router = APIRouter(prefix="/v1", tags=["batches"], route_class=StrictJsonRoute)


@router.post("/cohorts/{name}/batches/json", status_code=201, responses=NOT_YET)
async def post_batch(
    caller: Analyst,
    name: str,
    batch: JsonBatch,
    request: Request,
    response: Response,
    wait: Wait = 30,
    idempotency_key: IdempotencyKey = None,
) -> BatchView:
    """Score a batch that is given as JSON. The checks and the answer are those of a file."""
    files = JsonFiles(io.BytesIO(await request.body()), options=batch.options, samples=batch.samples)
    return await submit_and_wait(
        caller,
        lambda session: submit_batch(session, name, files, batch.settings, idempotency_key=idempotency_key),
        wait,
        response,
    )
