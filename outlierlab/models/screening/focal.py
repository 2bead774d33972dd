"""The focal view: a few features far from what the rest of the profile predicts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outlierlab.models.scaling import Scaling
from outlierlab.models.screening.ridge import Ridge
from outlierlab.models.table import Floats, Singles

CLIP = 3
TOP = 3


@dataclass(frozen=True)
class Focal:
    """How surprising each feature of a sample is."""

    scaling: Scaling
    ridge: Ridge
    spread: Singles
    freedom: Singles
    absence: Singles

    @classmethod
    def fit(cls, values: Singles) -> Self:
        scaling = Scaling.fit(values)
        z = np.nan_to_num(scaling.z(values), copy=False)
        clipped = np.clip(z, -CLIP, CLIP)
        ridge, residuals = Ridge.fit(clipped, 0.5 * values.shape[1] + 10)
        residuals += np.clip(z, -6, 6) - clipped
        count = np.maximum((~np.isnan(values)).sum(axis=0), 1).astype(np.float32)
        squares = residuals**2
        variance = (squares.sum(axis=0) + 1) / (count + 1)
        kurtosis = np.einsum("ij,ij->j", squares, squares) / count / variance**2 - 3
        freedom = 4 + 6 / np.maximum(kurtosis, 0.3)
        absent = (values == -np.inf).sum(axis=0).astype(np.float32)
        unseen = ((absent == 1).sum() + 0.01) / ((absent <= 1).sum() + 1)
        absence = -np.log(np.maximum(absent, np.float32(unseen)) / count)
        return cls(scaling, ridge, np.sqrt(variance), freedom, absence)

    def surprise(self, values: Singles) -> tuple[Singles, Singles]:
        """Each cell's z-score, and its surprise in nats."""
        z = self.scaling.z(values)
        known = np.nan_to_num(z)
        clipped = np.clip(known, -CLIP, CLIP)
        residuals = (self.ridge.residuals(clipped) + known - clipped) / self.spread
        surprise = (self.freedom + 1) / 2 * np.log1p(residuals**2 / self.freedom)
        surprise = np.where(values == -np.inf, self.absence, surprise)
        surprise[np.isnan(z)] = 0
        return z, surprise


def focal_scores(surprise: Singles) -> Floats:
    return np.asarray(np.sort(surprise, axis=1)[:, -TOP:].mean(axis=1), dtype=float)
