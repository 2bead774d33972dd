"""Finds the header of a plain table or a sample sheet below any title."""

from statistics import median_high

from outlierlab.app.reading.grid import Grid, Header, Row
from outlierlab.app.reading.numbers import is_number
from outlierlab.app.reading.options import ReadOptions
from outlierlab.app.reading.vocabulary import FIELD_OF, ID_HEADINGS, key
from outlierlab.models.errors import InputError

LOOKED_AT = 50
# These also stand in a column or row of sample types, so further right they head only the row above the numbers.
ALSO_TYPES = frozenset(("sample", "samples", "specimen", "analyte"))


def find_header(grid: Grid, options: ReadOptions) -> Header:
    """The row that names a column of ids, or else the first that is as wide as the table."""
    if not grid.head:
        raise InputError("The file is empty.")
    if options.header_row is not None:
        numbers = [row.number for row in grid.head]
        if options.header_row not in numbers:
            raise InputError(f"Option header_row is {options.header_row}, but that row is empty or too far down.")
        return Header(grid, numbers.index(options.header_row))

    naming: list[int] = []
    wide: list[int] = []
    width = min(median_high(row.extent for row in grid.head[len(grid.head) // 2 :]), LOOKED_AT)
    above: list[str] = []
    for index, row in enumerate(grid.head):
        cells = [cell for cell in row.cells[: 2 * LOOKED_AT] if cell.strip()]
        if len(cells) <= width / 2 and not (width == 2 and not row.cell(0) and row.extent == 2):
            continue
        has_numbers = sum(map(is_number, cells)) > len(cells) / 3
        keys = list(map(key, cells))
        if (keys[0] in ID_HEADINGS and keys.count(keys[0]) == 1) or (
            not has_numbers and set(keys) & (ID_HEADINGS - ALSO_TYPES)
        ):
            naming.append(index)
        elif has_numbers and not naming and sum(name in ALSO_TYPES for name in above) == 1 and above[0] not in FIELD_OF:
            naming.append(wide[-1])
        wide.append(index)
        above = [] if any(map(is_number, cells)) else keys
        if has_numbers and (naming or len(wide) > 5):
            break
    best = max(naming, key=lambda index: _reach(grid.head[index], width), default=wide[0] if wide else 0)
    return Header(grid, best)


def _reach(row: Row, width: int) -> tuple[int, bool]:
    """A line of a title block, such as "Sample: plasma", is shorter than the header or has a colon."""
    return min(row.extent, width), not row.cell(0).endswith(":")
