"""The two views, fitted on the reference and on each of its folds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outlierlab.models.calibration import standardise
from outlierlab.models.detectors.mahalanobis import Mahalanobis
from outlierlab.models.explanation import Drivers, find_drivers
from outlierlab.models.folds import split
from outlierlab.models.pca import BatchPca
from outlierlab.models.scaling import truncate
from outlierlab.models.screening.focal import Focal, focal_scores
from outlierlab.models.table import Floats, Indices, Singles

FOLD_BUDGET = 4_000_000  # Cells fitted over all folds: small references get one fold per sample.
MIN_FOLDS = 5


@dataclass(frozen=True)
class Screened:
    """A batch as the screen sees it, beside the held-out reference."""

    held_out: Floats
    scores: Floats
    z: Singles
    drivers: Drivers
    reference_positions: Floats
    positions: Floats


@dataclass(frozen=True)
class Screening:
    """All of the screen that depends on the reference alone."""

    focal: Focal
    folds: list[Indices]
    held_focal: Floats
    held_drivers: Drivers
    pca: BatchPca

    @classmethod
    def fit(cls, values: Singles, groups: Indices) -> Self:
        folds = split(groups, max(MIN_FOLDS, FOLD_BUDGET // values.size))
        z, surprise = np.empty_like(values), np.empty_like(values)
        for held in folds:
            z[held], surprise[held] = Focal.fit(np.delete(values, held, axis=0)).surprise(values[held])
        return cls(
            Focal.fit(values), folds, focal_scores(surprise), find_drivers(z, surprise), BatchPca.prepare(truncate(z))
        )

    def score(self, values: Singles, components: int | None) -> Screened:
        z, surprise = self.focal.surprise(values)
        rows = truncate(z)
        reference, batch = reduced = self.pca.project(rows, components or 2)
        if components is None:
            reference, batch = self.pca.centred.astype(float), (rows - self.pca.mean).astype(float)
        held_global, distances = np.empty(len(reference)), []
        for held in self.folds:
            scorer = Mahalanobis().fit(np.delete(reference, held, axis=0))
            held_global[held] = scorer(reference[held])
            distances.append(scorer(batch))

        def combine(focal: Floats, distance: Floats) -> Floats:
            return 0.7 * standardise(focal, self.held_focal) + 0.3 * standardise(distance, held_global)

        return Screened(
            combine(self.held_focal, held_global),
            combine(focal_scores(surprise), np.mean(distances, axis=0)),
            z,
            find_drivers(z, surprise),
            *(np.pad(part, ((0, 0), (0, 1)))[:, :2] for part in reduced),
        )
