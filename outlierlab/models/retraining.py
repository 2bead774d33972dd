"""Train any detector once per fold, and score a batch and the held-out reference samples alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from outlierlab.models.detectors.base import Detector, Scorer
from outlierlab.models.errors import LimitError
from outlierlab.models.folds import split
from outlierlab.models.pca import BatchPca
from outlierlab.models.scaling import Scaling, truncate
from outlierlab.models.table import Floats, Indices, Singles

MAX_KEPT_BYTES = 400_000_000
MAX_SCORE = 1e100


@dataclass(frozen=True)
class _Fold:
    held: Indices
    held_scores: Floats
    scaling: Scaling
    scorer: Scorer


@dataclass
class Retraining:
    """A detector, and the reference rows that it is trained on."""

    detector: Detector
    components: int | None
    values: Singles
    groups: Indices
    fit_scaling: Callable[[Singles], Scaling] = Scaling.fit
    _kept: list[_Fold] = field(default_factory=list)

    def __post_init__(self) -> None:
        if (most := self.detector.max_samples) and len(self.values) > most:
            raise LimitError(
                f"This detector takes at most {most} reference samples, and the reference has {len(self.values)}. "
                "Choose another detector."
            )

    @property
    def kept_bytes(self) -> int:
        """Without PCA the fits depend on the reference alone."""
        size = self.detector.folds * self.detector.model_bytes(*self.values.shape)
        return size if self.components is None and size <= MAX_KEPT_BYTES else 0

    def score(self, batch: Singles) -> tuple[Floats, Floats]:
        """The reference's held-out scores, and the batch's median score over the folds."""
        rows = batch if len(batch) else self.values[:1]  # Libraries refuse to score no rows.
        held_out, scores = np.empty(len(self.values)), []
        for held, held_scores, batch_scores in self._score_folds(rows):
            held_out[held] = held_scores
            scores.append(_bounded(batch_scores))
        return _bounded(held_out), np.median(scores, axis=0)[: len(batch)]

    def _score_folds(self, batch: Singles) -> Iterator[tuple[Indices, Floats, Floats]]:
        if self.components is None:
            if self.kept_bytes and not self._kept:
                self._kept = list(self._fit_folds())
            for fold in self._kept or self._fit_folds():
                yield fold.held, fold.held_scores, fold.scorer(truncate(fold.scaling.z(batch)).astype(float))
            return
        for held, scaling, rows in self._standardise_folds():
            reduced = BatchPca.prepare(rows).project(truncate(scaling.z(batch)), self.components)
            scorer = self.detector.fit(np.delete(reduced.reference, held, axis=0))
            scores = scorer(np.vstack([reduced.reference[held], reduced.batch]))
            yield held, scores[: len(held)], scores[len(held) :]

    def _fit_folds(self) -> Iterator[_Fold]:
        for held, scaling, rows in self._standardise_folds():
            scorer = self.detector.fit(np.delete(rows, held, axis=0).astype(float))
            yield _Fold(held, scorer(rows[held].astype(float)), scaling, scorer)

    def _standardise_folds(self) -> Iterator[tuple[Indices, Scaling, Singles]]:
        for held in split(self.groups, self.detector.folds):
            scaling = self.fit_scaling(np.delete(self.values, held, axis=0))
            yield held, scaling, truncate(scaling.z(self.values))


def _bounded(scores: Floats) -> Floats:
    """A score that a detector could not compute counts as abnormal, never as normal."""
    return np.asarray(np.nan_to_num(scores.astype(float).clip(-MAX_SCORE, MAX_SCORE), nan=MAX_SCORE))
