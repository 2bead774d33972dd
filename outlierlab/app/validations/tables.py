from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from outlierlab.app.cohorts.tables import CohortVersion
from outlierlab.app.columns import Base, Document, PublicRecord
from outlierlab.app.uploads.tables import Measurement
from outlierlab.models.validation.options import ValidationOptions
from outlierlab.models.validation.report import Progress, ValidationReport

ValidationState = Literal["queued", "running", "done", "failed", "cancelled"]


class Validation(PublicRecord):
    __tablename__ = "validations"

    version_number: Mapped[int] = mapped_column(ForeignKey(CohortVersion.number), index=True)
    created_by: Mapped[str]
    input_sha256: Mapped[str | None]  # None where the patients are those whose outcome is confirmed.
    options: Mapped[ValidationOptions] = mapped_column(Document(ValidationOptions))
    state: Mapped[ValidationState] = mapped_column(Text, default="queued")
    attempts: Mapped[int] = mapped_column(default=0)
    progress: Mapped[Progress] = mapped_column(Document(Progress), default=Progress())
    error: Mapped[str | None]
    finished_at: Mapped[datetime | None]
    software_version: Mapped[str | None]
    report: Mapped[ValidationReport | None] = mapped_column(Document(ValidationReport), deferred=True)

    version: Mapped[CohortVersion] = relationship(lazy="joined", innerjoin=True)

    @property
    def cohort(self) -> str:
        return self.version.name

    @property
    def cohort_version(self) -> int:
        return self.version.version


class ValidationPatient(Base):
    """All that a validation keeps of one patient's sample, so that an erasure takes it along."""

    __tablename__ = "validation_patients"

    validation_number: Mapped[int] = mapped_column(ForeignKey(Validation.number), primary_key=True)
    measurement_number: Mapped[int] = mapped_column(
        ForeignKey(Measurement.number, ondelete="CASCADE"), primary_key=True, index=True
    )
    p_values: Mapped[dict[str, float | None] | None] = mapped_column(Document(dict[str, float | None]))

    validation: Mapped[Validation] = relationship()
    measurement: Mapped[Measurement] = relationship(lazy="joined", innerjoin=True)
