"""The worksheets of an XLSX file as grids."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import IO, BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from outlierlab.app.reading.grid import Grid, Row
from outlierlab.app.reading.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_limit
from outlierlab.app.reading.vocabulary import key
from outlierlab.app.reading.wording import listed, quoted
from outlierlab.models.errors import InputError

DAMAGED = "The file is not an XLSX workbook, or it is damaged. Save it again as XLSX or CSV."
ROW_END = re.compile(rb"</(?:[\w.-]+:)?row\s*>")
ROW_NUMBER = re.compile(rb"""<(?:[\w.-]+:)?row\s[^<>]*?\br\s*=\s*["'](\d+)""")
FILLED_CELL = re.compile(rb"""<(?:[\w.-]+:)?c\s[^<>]*?\br\s*=\s*["']([A-Za-z]+)(\d+)[^<>]*(?<!/)>""")
CELL_END = re.compile(rb"</(?:[\w.-]+:)?c\s*>")


class Workbook:
    """An XLSX file that is known to fit in memory."""

    def __init__(self, file: BinaryIO) -> None:
        with _refusing_damage():
            _check_size(file)
            file.seek(0)
            self._book = CalamineWorkbook.from_filelike(file)
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def find(self, *keys: str) -> str | None:
        """The name of the worksheet for the first of these keys that is present."""
        return next((name for wanted in keys for name in self.names if key(name) == wanted), None)

    def grid(self, name: str) -> Grid:
        found = name if name in self.names else self.find(key(name))
        if found is None:
            raise InputError(f"The workbook has no worksheet {quoted(name)}. It has {listed(self.names)}.")
        return Grid(self._rows(found))

    def _rows(self, name: str) -> Iterator[Row]:
        with _refusing_damage():
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.start is None:
                return
            # calamine gives the empty rows above the used area, but not the empty columns to its left.
            margin = [""] * sheet.start[1]
            rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
            for number, cells in enumerate(rows, 1):
                yield Row(number, [*margin, *map(_text, cells)])


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.value if isinstance(cell, CellError) else str(cell).replace("\0", "")


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError):
        raise InputError(DAMAGED) from None


def _check_size(file: BinaryIO) -> None:
    """Refuse a workbook that calamine could not hold: when it runs out of memory it ends the process."""
    with zipfile.ZipFile(file) as archive:
        names = {name.lower() for name in archive.namelist()}
        if "xl/workbook.xml" not in names or names & {"content.xml", "xl/workbook.bin"}:
            raise InputError(DAMAGED)
        parts = archive.infolist()
        check_limit(sum(part.file_size for part in parts), MAX_WORKBOOK_BYTES, "bytes when unpacked")
        # zipfile fails on a part that is longer than it declares, so reading each one also proves the sizes above.
        cells = 0
        for part in parts:
            with archive.open(part) as xml:
                cells += _used_cells(xml)
            check_limit(cells, MAX_WORKBOOK_CELLS, "cells in its worksheets, counting empty ones between the others")


def _used_cells(xml: IO[bytes]) -> int:
    """The size of the rectangle from A1 to the last filled cell. Cells and rows need not state their place."""
    height = width = rows = 0
    unfinished = b""
    for block in iter(partial(xml.read, 2**22), b""):
        *finished, unfinished = ROW_END.split(unfinished + block)
        for row in finished:
            rows = max([rows + 1, *map(int, ROW_NUMBER.findall(row))])
            if filled := len(CELL_END.findall(row)):
                places = FILLED_CELL.findall(row)
                last = max((letters.upper() for letters, _ in places), key=lambda name: (len(name), name), default=b"")
                column = reduce(lambda total, letter: total * 26 + letter - ord("@"), last[:8], 0)
                width = max(width, column + filled - len(places))
                height = max(height, rows, *map(int, {number for _, number in places}))
        if not CELL_END.search(unfinished):
            unfinished = unfinished[-(2**16) :]
    if CELL_END.search(unfinished):
        raise InputError(DAMAGED)
    return height * width
