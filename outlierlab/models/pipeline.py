"""Fit a reference once, then score each batch against it."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Self

import numpy as np

from outlierlab.models.calibration import Calibration, check_reference_size, standardise
from outlierlab.models.detectors.base import Detector
from outlierlab.models.explanation import name_drivers
from outlierlab.models.folds import group_samples
from outlierlab.models.normalisation import Normalised, Normaliser, fit_normaliser
from outlierlab.models.outcome import BatchReport, ScoredBatch, Suspect, Verdict
from outlierlab.models.profile import Profile, build_profile, check_batch
from outlierlab.models.retraining import Retraining
from outlierlab.models.review import SUSPECT_SCORE, review_reference
from outlierlab.models.screening.model import Screening
from outlierlab.models.settings import Settings
from outlierlab.models.table import Floats, Indices, Singles, Table

MAX_VALUE = 1e15  # Its square still fits in single precision.


@dataclass(frozen=True)
class _Models:
    """What is fitted on one choice of the reference's rows and columns."""

    screening: Screening
    retraining: Retraining | None

    @classmethod
    def build(cls, screening: Screening, values: Singles, groups: Indices, settings: Settings) -> Self:
        method = settings.method
        return cls(
            screening, Retraining(method, settings.components, values, groups) if isinstance(method, Detector) else None
        )


@dataclass(frozen=True)
class Reference:
    """All that depends on the reference and the settings alone."""

    settings: Settings
    profile: Profile
    warnings: list[str]
    suspects: dict[int, Suspect]  # By row of the reference table.
    normaliser: Normaliser
    columns: Indices  # The profile's features in the order of their names, as `values` has them.
    values: Singles
    groups: Indices
    models: _Models

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, once it has scored a batch."""
        kept = self.models.retraining.kept_bytes if self.models.retraining else 0
        arrays = self.values.nbytes + _array_bytes(self.models.screening)
        return arrays + kept + self.normaliser.nbytes + 400 * len(self.columns)


def fit_reference(table: Table, settings: Settings) -> Reference:
    """Learn what is normal from a table's patient and control samples."""
    check_reference_size(sum(sample.is_person for sample in table.samples), settings.alpha)
    profile = build_profile(table, settings)
    settings = settings.model_copy(update={"scale": profile.scale})
    normaliser, normalised = fit_normaliser(table, profile, settings)
    check_reference_size(len(normalised.rows), settings.alpha)
    warnings = list(normalised.warnings)
    if normalised.reasons:
        warnings.append(f"Reference samples left out because they cannot be judged: {len(normalised.reasons)}.")
    columns = np.argsort(profile.features)
    rows, values = _in_fixed_order(table, normalised, columns)
    del normalised
    groups, grouping_warnings = group_samples([table.samples[row] for row in rows])
    warnings += grouping_warnings

    review = review_reference(values, groups)
    named = name_drivers(review.drivers, values, table, rows, columns)
    suspects = {
        int(rows[at]): Suspect(score=review.scores[at], set_aside=not review.kept[at], top_features=named[at])
        for at in np.flatnonzero(review.scores > SUSPECT_SCORE)
    }
    if suspects:
        warnings.append(f"Reference samples that look abnormal: {len(suspects)}. Set aside: {(~review.kept).sum()}.")
    values, groups = values[review.kept], groups[review.kept]
    models = _Models.build(review.screening, values, groups, settings)
    return Reference(settings, profile, warnings, suspects, normaliser, columns, values, groups, models)


def score_batch(reference: Reference, batch: Table) -> ScoredBatch:
    """Give each person's sample a verdict. Features match the reference's by name."""
    check_batch(reference.profile, batch)
    settings, models = reference.settings, reference.models
    normalised = reference.normaliser.apply(batch)
    rows, values = _in_fixed_order(batch, normalised, reference.columns)
    columns = batch.columns_of(reference.profile.features)[reference.columns]
    measured = ~np.isnan(values).all(axis=0)
    if len(rows) and not measured.all():
        # Held-out samples must be judged on the same features as the batch.
        values, columns, shared = values[:, measured], columns[measured], reference.values[:, measured]
        models = _Models.build(Screening.fit(shared, reference.groups), shared, reference.groups, settings)

    screened = models.screening.score(values, 2 if models.retraining else settings.components)
    held_out, scores = screened.held_out, screened.scores
    if models.retraining:
        held_out, scores = models.retraining.score(values)
    scores, held_out = standardise(scores, held_out), standardise(held_out, held_out)
    set_aside = sum(suspect.set_aside for suspect in reference.suspects.values())
    calibration = Calibration.fit(held_out, settings.alpha, set_aside)
    threshold = calibration.threshold

    verdicts = {
        row: Verdict(
            score=None, threshold=threshold, p_value=None, flag=None, reason=reason, notes=normalised.notes.get(row, [])
        )
        for row, reason in normalised.reasons.items()
    }
    named = name_drivers(screened.drivers, values, batch, rows, columns)
    for row, score, p_value, top_features, position in zip(
        rows.tolist(),
        scores.tolist(),
        calibration.p_values(scores).tolist(),
        named,
        _points(screened.projection.batch),
        strict=True,
    ):
        verdicts[row] = Verdict(
            score=score,
            threshold=threshold,
            p_value=p_value,
            flag=score > threshold,
            top_features=top_features,
            notes=normalised.notes.get(row, []),
            position=position,
        )
    z = np.full((len(batch.samples), len(batch.features)), np.nan)
    z[np.ix_(rows, columns)] = screened.z
    used = {"params": settings.method.model_dump(mode="json"), "pca": settings.components}
    report = BatchReport(
        settings=settings.model_copy(update=used),
        threshold=threshold,
        warnings=normalised.warnings,
        held_reason=normalised.held_reason,
        reference_scores=np.sort(held_out).round(3).tolist(),
        reference_positions=sorted(_points(screened.projection.reference)),
    )
    return ScoredBatch(dict(sorted(verdicts.items())), {row: z[row] for row in sorted(verdicts)}, report)


def _in_fixed_order(table: Table, normalised: Normalised, columns: Indices) -> tuple[Indices, Singles]:
    """Rows by sample id and columns by name, so that the order of a file changes nothing."""
    order = np.argsort([table.samples[row].sample_id for row in normalised.rows], kind="stable")
    values = np.empty(normalised.values.shape, dtype=np.float32)
    np.clip(normalised.values, -MAX_VALUE, MAX_VALUE, out=values)
    values[normalised.values == -np.inf] = -np.inf
    return np.array(normalised.rows, dtype=np.intp)[order], values[order].take(columns, axis=1)


def _points(coordinates: Floats) -> list[tuple[float, float]]:
    return [(x, y) for x, y in np.pad(coordinates, ((0, 0), (0, 1)))[:, :2].round(3).tolist()]


def _array_bytes(item: object) -> int:
    if is_dataclass(item):
        return sum(_array_bytes(getattr(item, field.name)) for field in fields(item))
    return item.nbytes if isinstance(item, np.ndarray) else 0
