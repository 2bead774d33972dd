"""Robust z-scores against the reference."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from outlierlab.models.quantiles import column_quantiles
from outlierlab.models.table import Singles

MAX_Z = 1e6
MAX_TRUNCATED_Z = 30  # Keeps one absurd value from deciding a batch's components.


@dataclass(frozen=True)
class Scaling:
    """Each feature's centre and spread, and the level that stands in for "not detected"."""

    centre: Singles
    spread: Singles
    floor: Singles

    @classmethod
    def fit(cls, values: Singles) -> Self:
        """Learn from normalised values, where -inf is not detected and NaN is not measured."""
        measured, detected = ~np.isnan(values), np.isfinite(values)
        count = np.maximum(measured.sum(axis=0), 1).astype(np.float32)
        rate = detected.sum(axis=0).astype(np.float32) / count
        lowest = values.min(axis=0, where=detected, initial=np.inf)
        limit = np.quantile(lowest[rate > 0], 0.1) if rate.any() else np.float32(0)
        lowest = np.where(rate > 0, lowest, limit)
        # The lowest value of a feature that is seldom seen may be far above the assay's limit.
        floor = lowest - (1 - rate) * np.maximum(lowest - limit, 0)

        filled = np.maximum(values, floor)
        low, median, high = np.nan_to_num(column_quantiles(filled, measured, [0.1, 0.5, 0.9]))
        reach = np.where(high > low, 1.25 * (high - low), np.inf)
        filled -= median
        np.clip(filled, -reach, reach, out=filled)
        filled[~measured] = 0
        shift = filled.sum(axis=0) / count
        spread = np.sqrt(
            np.maximum(np.einsum("ij,ij->j", filled, filled) - count * shift**2, 0) / np.maximum(count - 1, 1)
        )
        varies = spread > 0
        typical = np.median(spread[varies]) if varies.any() else np.float32(1)
        centre = np.where(measured.any(axis=0), median + shift, np.nan)
        return cls(centre, np.where(varies, spread, typical), floor)

    def z(self, values: Singles) -> Singles:
        """Z-scores; NaN where the feature was not measured, here or in the reference."""
        z = np.where(values == -np.inf, self.floor, values)
        z -= self.centre
        np.clip(z, -MAX_Z * self.spread, MAX_Z * self.spread, out=z)
        z /= self.spread
        return z


def truncate(z: Singles) -> Singles:
    """Equation A1 of Bongaerts 2023, with a ceiling. A feature that was not measured counts as typical."""
    size = np.fmax(np.abs(z), 0)
    size += expit(size - 2) * (np.sqrt(size * np.sqrt(size)) - size)
    return np.copysign(np.minimum(size, MAX_TRUNCATED_Z), z)
