from sqlalchemy.orm import Session

from outlierlab.app.reading import Reading


def fill_from_orders(session: Session, reading: Reading) -> Reading:
    """Fill in what registered orders say of the samples. No order can be registered yet."""
    return reading


def erase_orders(session: Session, patient_id: str) -> int:
    """Delete a patient's orders, and count them."""
    return 0
