"""Name the features behind a score."""

from dataclasses import dataclass

import numpy as np

from outlierlab.models.outcome import TopFeature
from outlierlab.models.table import Indices, Singles, Table

NAMED = 10


@dataclass(frozen=True)
class Drivers:
    """For each sample, the columns with the most evidence, strongest first, and their z-scores."""

    columns: Indices
    z: Singles


def find_drivers(z: Singles, surprise: Singles) -> Drivers:
    count = min(NAMED, z.shape[1])
    columns = np.argpartition(surprise, -count, axis=1)[:, -count:]
    order = np.argsort(-np.take_along_axis(surprise, columns, axis=1), axis=1, kind="stable")
    columns = np.take_along_axis(columns, order, axis=1)
    return Drivers(columns, np.take_along_axis(z, columns, axis=1))


def name_drivers(
    drivers: Drivers, values: Singles, table: Table, rows: Indices, columns: Indices
) -> list[list[TopFeature]]:
    """Each sample's top features. `rows` and `columns` say where the normalised values lie in the table."""
    sources = columns[drivers.columns]
    measured = table.values[rows[:, None], sources]
    measured[~np.isfinite(np.take_along_axis(values, drivers.columns, axis=1))] = np.nan
    return [
        [
            TopFeature(
                feature=table.features[column].name,
                direction="high" if z > 0 else "low",
                z=round(z, 3),
                value=None if np.isnan(value) else value,
            )
            for column, z, value in zip(*sample, strict=True)
            if not np.isnan(z)
        ]
        for sample in zip(sources.tolist(), drivers.z.tolist(), measured.tolist(), strict=True)
    ]
