"""What the pipeline says about a reference and a batch."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from outlierlab.models.settings import Settings
from outlierlab.models.table import Floats


class TopFeature(BaseModel):
    """A feature that drives a sample's score."""

    feature: str
    direction: Literal["high", "low"]
    z: float = Field(description="Robust standard deviations from the reference, after normalisation.")
    value: float | None = Field(description="As measured; null where the feature was not detected.")


class Verdict(BaseModel):
    """One sample's result. Without a score there is a reason, and the sample is not normal."""

    score: float | None = Field(description="0 is a typical held-out reference sample; 1 is their robust SD.")
    threshold: float
    p_value: float | None
    flag: bool | None
    reason: str | None = Field(default=None, description="Why the sample could not be judged.")
    top_features: list[TopFeature] = []
    notes: list[str] = Field(default=[], description="What a reader of this result should know.")
    position: tuple[float, float] | None = Field(default=None, description="On the batch's first two components.")


class BatchReport(BaseModel):
    """What was done to a batch as a whole. It names no sample or patient, so it outlives an erasure."""

    settings: Settings = Field(description="With every default and every `auto` resolved.")
    threshold: float
    warnings: list[str] = []
    held_reason: str | None = Field(default=None, description="Why batch QC failed, if it did.")
    reference_scores: list[float] = Field(default=[], description="Held-out scores of the reference, ascending.")
    reference_positions: list[tuple[float, float]] = Field(default=[], description="On the first two components.")


@dataclass(frozen=True)
class ScoredBatch:
    """A verdict for each person's sample, keyed by its row in the batch, and every feature's z for those rows."""

    verdicts: dict[int, Verdict]
    z: dict[int, Floats]  # In the order of the batch's columns; NaN where the feature was not compared.
    report: BatchReport


class Suspect(BaseModel):
    """A reference sample that looks abnormal itself."""

    score: float
    set_aside: bool = Field(description="Whether it is left out of training and calibration.")
    top_features: list[TopFeature]
