from collections.abc import Sequence

from sqlalchemy.orm import Session

from outlierlab.app.results.tables import Change


def enqueue_deliveries(session: Session, changes: Sequence[Change]) -> None:
    """Owe each destination these changes. No destination can be set yet."""
