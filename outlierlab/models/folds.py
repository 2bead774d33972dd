"""Which reference samples are held out together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from outlierlab.models.table import Indices, Sample

MIN_TRAINING_SHARE = 0.25


def group_samples(samples: Sequence[Sample]) -> tuple[Indices, list[str]]:
    """Number the groups that must stay together, as a new batch is new as a whole, and say if batches can't."""
    batches = [sample.batch or "" for sample in samples]
    patients = [sample.patient_id or sample.sample_id for sample in samples]
    for labels in (batches, patients):
        if max(Counter(labels).values()) <= (1 - MIN_TRAINING_SHARE) * len(samples):
            break
    else:
        labels = [str(row) for row in range(len(samples))]
    warning = "Most of the reference is from one batch, so calibration cannot allow for differences between batches."
    return np.unique(labels, return_inverse=True)[1], [warning] if any(batches) and labels is not batches else []


def split(groups: Indices, most: int) -> list[Indices]:
    """The rows of each fold: whole groups, the largest first, each put in the fold that is smallest so far."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    filled = np.zeros(min(most, len(sizes)), dtype=int)
    fold_of = np.empty(len(sizes), dtype=int)
    for group in np.argsort(-sizes, kind="stable"):
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return [np.flatnonzero(fold_of[numbers] == fold) for fold in range(len(filled))]
