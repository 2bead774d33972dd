"""The focal view: a few features far from what the rest of the profile predicts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outlierlab.models.scaling import Scaling, column_counts
from outlierlab.models.screening.ridge import Ridge
from outlierlab.models.screening.tails import Tails
from outlierlab.models.table import Floats, Singles

CLIP = 3  # Beyond this z, a feature no longer moves the prediction of the others.
PENALTY = 0.05  # Per feature.
LOW_WEIGHT = 0.7  # A failed peak looks like a low value; few faults of measurement look like a high one.
TOP = 3


@dataclass(frozen=True)
class Evidence:
    """What the focal view finds in each of some samples."""

    z: Singles
    surprise: Singles  # For each cell, about minus the logarithm of its probability.
    unrest: Singles  # For each sample, the mean square of its residuals.


@dataclass(frozen=True)
class Focal:
    """How surprising each feature of a sample is."""

    scaling: Scaling
    ridge: Ridge
    tails: Tails
    absence: Singles  # The surprise of not detecting each feature.

    @classmethod
    def fit(cls, values: Singles) -> Self:
        scaling = Scaling.fit(values)
        z = scaling.z(values)
        weights = _weights(scaling)
        predictors = _predictors(z, weights)
        ridge, residuals = Ridge.fit(predictors, PENALTY * float(weights @ weights) + 10)
        tails = Tails.fit(_unclipped(residuals, predictors, z, weights), scaling.rate)

        absent, count = column_counts(values == -np.inf), column_counts(~np.isnan(values))
        # Good-Turing: features missing from one sample tell how often a feature that was never missing will be.
        unseen = np.float32(((absent == 1).sum() + 0.001) / ((absent <= 1).sum() + 1))
        return cls(scaling, ridge, tails, np.log(np.maximum(count, 1) / np.maximum(absent, unseen)))

    def examine(self, values: Singles) -> Evidence:
        z, weights = self.scaling.z(values), _weights(self.scaling)
        predictors = _predictors(z, weights)
        residuals = _unclipped(self.ridge.residuals(predictors), predictors, z, weights)
        surprise, unrest = self.tails.surprise(residuals)
        surprise = np.where(residuals < 0, LOW_WEIGHT * surprise, surprise)
        surprise = np.where(values == -np.inf, LOW_WEIGHT * self.absence, surprise)
        surprise[np.isnan(z)] = 0
        return Evidence(z, surprise, unrest)


def focal_scores(surprise: Singles) -> Floats:
    return np.asarray(np.sort(surprise, axis=1)[:, -TOP:].mean(axis=1), dtype=float)


def _weights(scaling: Scaling) -> Singles:
    """A feature that is seldom detected says little about the others."""
    return np.maximum(scaling.rate, 0.05)


def _predictors(z: Singles, weights: Singles) -> Singles:
    predictors = np.clip(z, -CLIP, CLIP)
    predictors[np.isnan(z)] = 0
    predictors *= weights
    return predictors


def _unclipped(residuals: Singles, predictors: Singles, z: Singles, weights: Singles) -> Singles:
    """Turn the predictors' residuals, in place, into those of z."""
    residuals -= predictors
    residuals /= weights
    residuals += z
    return residuals
