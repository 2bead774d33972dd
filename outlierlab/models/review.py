"""Find the reference samples that look abnormal themselves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from outlierlab.models.calibration import standardise
from outlierlab.models.detectors.screen import Screen
from outlierlab.models.explanation import Drivers
from outlierlab.models.screening.model import Screening
from outlierlab.models.table import Floats, Indices, Singles

SUSPECT_SCORE = 4
GROSS_SCORE = 6
MAX_SET_ASIDE = 0.1
ROUNDS = 2  # One gross sample can hide another.


@dataclass(frozen=True)
class Review:
    """Each reference sample's last held-out score and drivers, and the screen fitted on those that are kept."""

    scores: Floats
    drivers: Drivers
    kept: NDArray[np.bool_]
    screening: Screening


def review_reference(values: Singles, groups: Indices) -> Review:
    """Set aside the grossly abnormal samples, which would hide patients."""
    kept, scores = np.ones(len(values), dtype=bool), np.empty(len(values))
    screening = Screening.fit(values, groups)
    drivers = screening.held_out.drivers
    drivers = Drivers(drivers.columns.copy(), drivers.z.copy())
    for rounds_left in range(ROUNDS, -1, -1):
        held_out = screening.score(values[:0], Screen.auto_components).held_out
        scores[kept] = standardise(held_out, held_out)
        drivers.columns[kept], drivers.z[kept] = screening.held_out.drivers.columns, screening.held_out.drivers.z
        room = int(MAX_SET_ASIDE * len(values)) - (~kept).sum()
        gross = kept & (scores > max(GROSS_SCORE, np.sort(scores[kept])[-room - 1]))
        if not (rounds_left and gross.any()):
            break
        kept &= ~gross
        del screening  # Two would not fit in memory at the largest sizes.
        screening = Screening.fit(values[kept], groups[kept])
    return Review(scores, drivers, kept, screening)
