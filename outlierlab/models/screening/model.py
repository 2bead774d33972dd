"""The two views, fitted on the reference and on each of its folds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outlierlab.models.calibration import standardise
from outlierlab.models.explanation import Drivers, find_drivers
from outlierlab.models.folds import split
from outlierlab.models.pca import BatchPca, Projection
from outlierlab.models.scaling import truncate
from outlierlab.models.screening.focal import Evidence, Focal, focal_scores
from outlierlab.models.screening.overall import distances
from outlierlab.models.table import Floats, Indices, Singles

FOLD_BUDGET = 8_000_000  # Cells fitted over all folds, so that a small reference gets a fold for each sample.
MIN_FOLDS = 5
GLOBAL_WEIGHT = 0.25


@dataclass(frozen=True)
class Screened:
    """A batch as the screen sees it, beside the held-out reference."""

    held_out: Floats
    scores: Floats
    z: Singles
    drivers: Drivers
    projection: Projection


@dataclass(frozen=True)
class _Summary:
    """What is kept of the evidence on some samples."""

    focal: Floats
    unrest: Singles
    coverage: Singles
    drivers: Drivers


@dataclass(frozen=True)
class Screening:
    """All of the screen that depends on the reference alone."""

    focal: Focal
    folds: list[Indices]
    held_out: _Summary
    pca: BatchPca

    @classmethod
    def fit(cls, values: Singles, groups: Indices) -> Self:
        folds = split(groups, max(MIN_FOLDS, FOLD_BUDGET // values.size))
        held_out = Evidence(np.empty_like(values), np.empty_like(values), np.empty_like(values[:, 0]))
        for fold in folds:
            found = Focal.fit(np.delete(values, fold, axis=0)).examine(values[fold])
            held_out.z[fold], held_out.surprise[fold], held_out.unrest[fold] = found.z, found.surprise, found.unrest
        focal = Focal.fit(values)
        summary, rows = _summarise(held_out, focal)
        return cls(focal, folds, summary, BatchPca.prepare(rows))

    def score(self, values: Singles, components: int | None) -> Screened:
        """Without components, the global view is the mean square of the focal view's residuals."""
        evidence = self.focal.examine(values)
        batch, rows = _summarise(evidence, self.focal)
        projection = self.pca.project(rows, components or 2)
        if components is None:
            held_global, batch_global = self.held_out.unrest.astype(float), batch.unrest.astype(float)
        else:
            held_global, batch_global = distances(projection, self.folds, rows.shape[1])
            held_global, batch_global = held_global / self.held_out.coverage, batch_global / batch.coverage

        def combine(focal: Floats, squares: Floats) -> Floats:
            overall = standardise(np.sqrt(squares), np.sqrt(held_global))
            return _soft_maximum(standardise(focal, self.held_out.focal), overall)

        held_out, scores = combine(self.held_out.focal, held_global), combine(batch.focal, batch_global)
        return Screened(held_out, scores, evidence.z, batch.drivers, projection)


def _soft_maximum(focal: Floats, overall: Floats) -> Floats:
    """A weighted mean while the views agree, and nearly the larger one where they don't: either can raise a flag."""
    return np.asarray(2 * np.logaddexp(focal / 2 + np.log(1 - GLOBAL_WEIGHT), overall / 2 + np.log(GLOBAL_WEIGHT)))


def _summarise(evidence: Evidence, focal: Focal) -> tuple[_Summary, Singles]:
    """The summary, and the rows that the global view works on."""
    weights = focal.tails.weights
    coverage = np.maximum(~np.isnan(evidence.z) @ weights / weights.sum(), 1e-3)
    drivers = find_drivers(evidence.z, evidence.surprise)
    rows = truncate(evidence.z) * np.sqrt(weights)
    return _Summary(focal_scores(evidence.surprise), evidence.unrest, coverage, drivers), rows
