from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from outlierlab.models.outcome import Verdict
from outlierlab.models.settings import Settings


class Provenance(BaseModel):
    """What a result was computed from."""

    model_config = ConfigDict(from_attributes=True)

    cohort: str = Field(examples=["plasma"])
    cohort_version: int = Field(examples=[3])
    settings: Settings
    input_sha256: str
    software_version: str | None


class SampleVerdict(Verdict):
    sample_id: str = Field(examples=["S17"])
    patient_id: str = Field(examples=["P4"])


class ResultView(Provenance, SampleVerdict):
    id: str = Field(examples=["c41d09be77f2a5308b6e"])
    batch_id: str
    order_id: str | None
    collected_at: datetime | None
    created_at: datetime
    status: Literal["preliminary"]
    detector: str = Field(examples=["screen"])


class ResultSearch(BaseModel):
    batch_id: str | None = None
    sample_id: str | None = None
    patient_id: str | None = None
    flag: Literal["true", "false", "null"] | None = Field(default=None, description="`null`: not judged.")
    since: AwareDatetime | None = Field(default=None, description="Scored at or after this time.")
    until: AwareDatetime | None = Field(default=None, description="Scored before this time.")
