"""From a table as measured to values that can be compared between samples and batches."""

from dataclasses import dataclass, field

import numpy as np

from outlierlab.models.outcome import BatchQc
from outlierlab.models.profile import Profile, measured_cells
from outlierlab.models.settings import Settings
from outlierlab.models.table import Floats, Table

MIN_COVERAGE = 0.5


@dataclass(frozen=True)
class Normalised:
    """One row for each person's sample that can be judged, and a column for each of the cohort's features.

    Values are on an additive scale that keeps each feature's level, such as log intensity.
    -inf is "looked for and not detected", which is evidence. NaN is "not measured", which is none.
    """

    rows: list[int]  # The row of the table that each row of values stands for.
    values: Floats
    reasons: dict[int, str] = field(default_factory=dict)  # By row of the table: the samples that can't be judged.
    notes: dict[int, list[str]] = field(default_factory=dict)  # By row of the table.
    warnings: list[str] = field(default_factory=list)  # These name no sample.
    held_reason: str | None = None
    qc: BatchQc = field(default_factory=BatchQc)


@dataclass(frozen=True)
class Normaliser:
    """What normalisation has learned from the reference."""

    profile: Profile

    @property
    def nbytes(self) -> int:
        return 0

    def apply(self, table: Table) -> Normalised:
        """Normalise a batch, whose features match the cohort's by name."""
        people = np.array([row for row, sample in enumerate(table.samples) if sample.is_person], dtype=np.intp)
        columns = table.columns_of(self.profile.features)
        present = columns >= 0
        values = table.values[np.ix_(people, columns)]
        detected = measured_cells(values, self.profile.scale) & present
        if self.profile.scale == "intensity":
            np.log(values, out=values, where=detected)
        values[~detected] = -np.inf
        values[:, ~present] = np.nan

        expected = np.array(self.profile.detection_rates)[present].sum()
        counts = detected.sum(axis=1)
        enough = counts >= max(MIN_COVERAGE * expected, 1)
        reasons = {
            int(row): f"Only {count} features have a value, where a reference sample has about {expected:.0f}."
            for row, count in zip(people[~enough], counts[~enough], strict=True)
        }
        lacking = f"{(~present).sum()} of the cohort's {len(present)} features are not in the file and were not judged."
        return Normalised(people[enough].tolist(), values[enough], reasons, warnings=[] if present.all() else [lacking])


def fit_normaliser(table: Table, profile: Profile, settings: Settings) -> tuple[Normaliser, Normalised]:
    """Learn from the reference table, and normalise its samples as a batch's would be."""
    normaliser = Normaliser(profile)
    return normaliser, normaliser.apply(table)
