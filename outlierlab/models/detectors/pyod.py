"""Detectors that PyOD computes."""

from abc import abstractmethod
from typing import Any

from pydantic import Field

from outlierlab.models.detectors.base import SEED, Detector, Scorer
from outlierlab.models.table import Floats


class PyodDetector(Detector):
    """Only PyOD's scores are used: its thresholds come from training scores, which flatter the reference."""

    @abstractmethod
    def build(self, train: Floats) -> Any:
        """An untrained PyOD model that suits the size of these rows."""

    def fit(self, train: Floats) -> Scorer:
        scorer: Scorer = self.build(train).fit(train).decision_function
        return scorer


class Knn(PyodDetector):
    """Mean distance to the nearest reference samples."""

    n_neighbors: int = Field(default=5, ge=1, le=1000)

    def build(self, train: Floats) -> Any:
        from pyod.models.knn import KNN

        return KNN(n_neighbors=min(self.n_neighbors, len(train) - 1), method="mean")


class Lof(PyodDetector):
    """Local outlier factor: density around the sample against density around its neighbours."""

    n_neighbors: int = Field(default=20, ge=1, le=1000)

    def build(self, train: Floats) -> Any:
        from pyod.models.lof import LOF

        return LOF(n_neighbors=min(self.n_neighbors, len(train) - 1))


class IsolationForest(PyodDetector):
    """How few random cuts isolate the sample."""

    auto_components = 60  # Bongaerts 2023, appendix D.

    n_estimators: int = Field(default=100, ge=1, le=2000)

    def build(self, train: Floats) -> Any:
        from pyod.models.iforest import IForest

        return IForest(n_estimators=self.n_estimators, random_state=SEED)
