from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from outlierlab.app.batches.tables import Batch
from outlierlab.app.columns import Document, PublicRecord, Vector
from outlierlab.app.uploads.tables import Measurement
from outlierlab.models.outcome import Verdict
from outlierlab.models.table import Floats


class Result(PublicRecord):
    __tablename__ = "results"
    __table_args__ = (
        Index(None, "patient_id", "number"),
        Index(None, "sample_id", "number"),
        Index(None, "flag", "number"),
        Index(None, "created_at"),
    )

    batch_number: Mapped[int] = mapped_column(ForeignKey(Batch.number), index=True)
    measurement_number: Mapped[int] = mapped_column(ForeignKey(Measurement.number), index=True)
    sample_id: Mapped[str]
    patient_id: Mapped[str]
    order_id: Mapped[str | None]
    collected_at: Mapped[datetime | None]
    status: Mapped[str] = mapped_column(default="preliminary")
    flag: Mapped[bool | None]  # The verdict's, for searching.
    verdict: Mapped[Verdict] = mapped_column(Document(Verdict))
    # In the order of the upload's features.
    z: Mapped[Floats | None] = mapped_column(Vector("<f4"), deferred=True)

    batch: Mapped[Batch] = relationship(lazy="selectin")
    measurement: Mapped[Measurement] = relationship()
