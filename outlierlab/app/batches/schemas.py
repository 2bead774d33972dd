from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from outlierlab.app.batches.tables import BatchState
from outlierlab.app.reading import FeatureMatch
from outlierlab.app.results.schemas import Provenance, ResultView
from outlierlab.app.settings import SettingChanges
from outlierlab.app.text import Remark
from outlierlab.models.outcome import BatchReport


class BatchSummary(Provenance):
    id: str = Field(examples=["5f0c1e7a9b3d42c68e10"])
    state: BatchState
    error: str | None = Field(description="Why the batch failed.")
    held_reason: str | None = Field(description="Why batch QC failed.")
    warnings: list[str]
    created_at: datetime
    created_by: str
    finished_at: datetime | None
    rescored_from: str | None = Field(description="The batch that this one scores again.")
    rescore_reason: str | None
    n_results: int | None
    n_flagged: int | None
    n_unjudged: int | None
    n_waiting: int | None = Field(description="Results that wait for a reviewer.")


class BatchView(BatchSummary):
    feature_match: FeatureMatch
    report: BatchReport | None
    results: list[ResultView] | None = Field(default=None, description="In file order, once the batch is done.")


class RescoreRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: Remark | None = Field(default=None, description="Needed once a result of the upload is released.")
    cohort_version: int | None = Field(default=None, ge=1, le=10**9, description="The newest by default.")
    settings: SettingChanges = Field(
        default={}, description="Changes to that version's settings.", examples=[{"detector": "mahalanobis"}]
    )
