"""How messages quote a user's text and point to a place in their file."""

from collections.abc import Iterable

from outlierlab.app.reading.limits import MAX_FIELD_CHARACTERS

LISTED = 10


def quoted(text: str) -> str:
    """Text in double quotes. A sample id is never cut short, so that erasing a patient finds it."""
    text = text.strip()
    return f'"{text}"' if len(text) <= MAX_FIELD_CHARACTERS else f'"{text[:40]}..."'


def listed(names: Iterable[str]) -> str:
    """The first few of some names, quoted, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - LISTED:,} more" if len(distinct) > LISTED else ""
    return ", ".join(map(quoted, distinct[:LISTED])) + more


def cell_place(row: int, column: int, heading: str) -> str:
    """A cell's place, counted from 1 as a spreadsheet does."""
    return f"Row {row}, column {column + 1}" + (f" ({quoted(heading)})" if heading.strip() else "")
