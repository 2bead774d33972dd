"""The detectors, by name."""

from inspect import getdoc

from pydantic import BaseModel, Field, JsonValue

from outlierlab.models.detectors.base import Method
from outlierlab.models.detectors.mahalanobis import Mahalanobis
from outlierlab.models.detectors.pca_reconstruction import PcaReconstruction
from outlierlab.models.detectors.pyod import IsolationForest, Knn, Lof
from outlierlab.models.detectors.screen import Screen
from outlierlab.models.detectors.top_z import TopZ

DETECTORS: dict[str, type[Method]] = {
    "screen": Screen,
    "iforest": IsolationForest,
    "knn": Knn,
    "lof": Lof,
    "mahalanobis": Mahalanobis,
    "pca_reconstruction": PcaReconstruction,
    "top_z": TopZ,
}


class DetectorInfo(BaseModel):
    """A detector as users see it."""

    name: str
    available: bool
    summary: str
    parameters: dict[str, dict[str, JsonValue]] = Field(description="Each one's JSON Schema: default and limits.")
    pca: int | None = Field(description='The number of components that `pca: "auto"` means.')


def describe_detectors() -> list[DetectorInfo]:
    """Every detector, installed or not."""
    return [
        DetectorInfo(
            name=name,
            available=method.available(),
            summary=(getdoc(method) or "").splitlines()[0],
            parameters=method.model_json_schema()["properties"],
            pca=method.auto_components,
        )
        for name, method in DETECTORS.items()
    ]
