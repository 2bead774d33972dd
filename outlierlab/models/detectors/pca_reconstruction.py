"""PCA reconstruction error (Bongaerts 2023, appendix B.25). PyOD's `PCA` computes something else."""

import numpy as np
from pydantic import Field

from outlierlab.models.detectors.base import Detector, Scorer
from outlierlab.models.table import Floats


class PcaReconstruction(Detector):
    """What is left of a sample outside the reference's principal components."""

    n_components: int = Field(default=20, ge=1, le=1000, description="At most half of the rows or of the columns.")

    def fit(self, train: Floats) -> Scorer:
        mean = train.mean(axis=0)
        axes = np.linalg.svd(train - mean, full_matrices=False).Vh[: min(self.n_components, min(train.shape) // 2)]
        return lambda rows: np.linalg.norm(rows - mean - (rows - mean) @ axes.T @ axes, axis=1)
