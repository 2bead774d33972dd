"""The three shapes of a table. Every layout picks its columns and hands them to one of these readers."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np

from outlierlab.app.reading.descriptions import Description, field_positions, renamed
from outlierlab.app.reading.features import annotated_features, feature_named, loose_feature_name
from outlierlab.app.reading.grid import Header, Row
from outlierlab.app.reading.limits import MAX_FEATURES, MAX_VALUES, check_limit, check_size
from outlierlab.app.reading.numbers import Numbers
from outlierlab.app.reading.options import ReadOptions
from outlierlab.app.reading.vocabulary import ANNOTATIONS, SUMMARY_ROWS, key, without_file_ending
from outlierlab.app.reading.wording import cell_place, listed, quoted
from outlierlab.models.errors import InputError
from outlierlab.models.table import Feature, Floats

NOTE = re.compile(r"[#`*=-]|\S+\s")
NO_FEATURES = "The file has no measurements: no column holds a feature's values."
NO_ROWS = "The file has a header but no rows below it."


@dataclass
class Draft:
    """A table whose samples are still text, and whose names may still repeat."""

    descriptions: dict[str, Description]
    features: list[Feature]
    values: Floats
    warnings: list[str] = field(default_factory=list)


class _Texts:
    """The cells of some columns, gathered row by row."""

    def __init__(self, header: Header, columns: Mapping[str, int]) -> None:
        self._header, self.columns = header, columns
        self._cells: list[tuple[int, list[str]]] = [(column, []) for column in columns.values()]
        self.row_numbers = array("i")

    def add(self, row: Row) -> int:
        """Returns the number of rows so far."""
        for column, cells in self._cells:
            cells.append(row.cells[column] if column < len(row.cells) else "")
        self.row_numbers.append(row.number)
        return len(self.row_numbers)

    def descriptions(self) -> dict[str, Description]:
        def down(column: int, cells: list[str]) -> Description:
            header = self._header
            return Description(header.row.cell(column), cells, lambda at: header.place(self.row_numbers[at], column))

        return {name: down(*gathered) for name, gathered in zip(self.columns, self._cells, strict=True)}


def samples_in_rows(
    header: Header,
    options: ReadOptions,
    fields: Mapping[str, int],
    measured: Sequence[int],
    rows: Iterable[Row] | None = None,
) -> Draft:
    """A row per sample, described in the columns `fields`, and a feature in each column of `measured`."""
    measured = _not_ignored(header, options, measured)
    if not measured:
        raise InputError(NO_FEATURES)
    check_size(1, len(measured))
    warnings: list[str] = []
    whole = _whole_rows(header, rows or header.rows(), fields["sample_id"], max(*measured, *fields.values()), warnings)
    texts = _Texts(header, fields)
    values = _body(
        header, options, whole, texts, measured, lambda count: check_size(count, len(measured), header.grid.max_samples)
    )
    features = [feature_named(header.cells[column]) for column in measured]
    return Draft(texts.descriptions(), features, values, warnings)


def samples_in_columns(
    header: Header,
    options: ReadOptions,
    names: Mapping[int, str],
    describing: Mapping[str, Row] | None = None,
    *,
    annotations: Mapping[str, int] | None = None,
    rows: Iterable[Row] | None = None,
    untargeted: bool = False,
) -> Draft:
    """A row per feature, and a sample in each column of `names`. `describing` has rows about them, by heading."""
    columns = _not_ignored(header, options, list(names))
    if not columns:
        raise InputError(f"Row {header.row.number} names no sample: no column holds a sample's values.")
    check_size(len(columns), 1)
    annotations = annotations or annotation_columns(header, names)
    warnings: list[str] = []
    last = max([*columns, *annotations.values()])
    whole = _whole_rows(header, rows or header.rows(), annotations.get("name", 0), last, warnings)
    texts = _Texts(header, annotations)
    values = _body(header, options, whole, texts, columns, lambda count: check_size(len(columns), count))

    def across(heading: str, row: Row) -> Description:
        return Description(
            heading, list(map(row.cell, columns)), lambda at: cell_place(row.number, columns[at], heading)
        )

    labelled = list((describing or {}).items())
    positions = field_positions([key(heading) for heading, _ in labelled], options)
    descriptions = {name: across(*labelled[at]) for name, at in positions.items()}
    ids = [without_file_ending(names[column]) for column in columns]
    descriptions["sample_id"] = Description("", ids, across("", header.row).place)
    features = annotated_features(
        texts.descriptions(),
        len(values),
        lambda at: f"Row {texts.row_numbers[at]}",
        options,
        untargeted=untargeted,
    )
    return Draft(descriptions, features, values.T, warnings)


def long_form(
    header: Header,
    options: ReadOptions,
    fields: Mapping[str, int],
    identity: Sequence[int],
    value: int,
    feature_of: Callable[[Row], Feature],
) -> Draft:
    """A row per value. The columns `fields` tell samples apart, and the columns `identity` features."""
    warnings: list[str] = []
    sample_key, feature_key = itemgetter(*fields.values()), itemgetter(*identity)
    # Each is looked up by its cells as they stand and, the first time, by their tidied spelling.
    sample_at: dict[object, int] = {}
    feature_at: dict[object, int] = {}
    texts = _Texts(header, fields)
    firsts = texts.row_numbers
    features: list[Feature] = []
    lines, samples, columns = array("i"), array("i"), array("i")
    numbers = Numbers(header.grid.separator, options, lambda at: header.place(lines[at], value))
    cells: list[str] = []
    last = max(value, *identity, *fields.values())
    for row in _whole_rows(header, header.rows(), fields["sample_id"], last, warnings):
        if (sample := sample_at.get(sample_key(row.cells))) is None:
            described = list(map(row.cell, fields.values()))
            sample = sample_at[sample_key(row.cells)] = sample_at.setdefault((None, *described), len(firsts))
            if sample == len(firsts):
                texts.add(row)
            check_size(max(len(firsts), len(sample_at) // 4), len(features), header.grid.max_samples)
        if (column := feature_at.get(feature_key(row.cells))) is None:
            tidied = (None, *(loose_feature_name(row.cells[at]) for at in identity))
            column = feature_at[feature_key(row.cells)] = feature_at.setdefault(tidied, len(features))
            if column == len(features):
                features.append(feature_of(row))
                if not features[-1].name.strip():
                    raise InputError(f"Row {row.number} has no feature name.")
            check_size(len(firsts), max(len(features), len(feature_at) // 4), header.grid.max_samples)
        lines.append(row.number)
        samples.append(sample)
        columns.append(column)
        cells.append(row.cells[value])
        if len(cells) == 4096:
            check_limit(len(lines), MAX_VALUES // 2, "rows in long form")
            numbers.add(cells)
            cells.clear()
    if not lines:
        raise InputError(NO_ROWS)
    if cells:
        numbers.add(cells)

    places = np.asarray(samples) * len(features) + np.asarray(columns)
    filled = np.zeros(len(firsts) * len(features), dtype=bool)
    filled[places] = True
    if filled.sum() < len(places):
        order = np.argsort(places, kind="stable")
        repeat = int(np.argmax(np.diff(places[order]) == 0))
        one, other = order[repeat : repeat + 2]
        raise InputError(
            f"Rows {lines[one]} and {lines[other]} both give {quoted(features[columns[one]].name)} for one sample. "
            "Remove one, or tell the injections apart in a column replicate or run_order."
        )
    values = np.full((len(firsts), len(features)), np.nan)
    values.ravel()[places] = numbers.finish()
    descriptions = texts.descriptions()
    descriptions["sample_id"] = renamed(descriptions["sample_id"], without_file_ending)
    return Draft(descriptions, features, values, warnings)


def annotation_columns(header: Header, samples: Iterable[int] = ()) -> dict[str, int]:
    """The columns that give each feature's name, id, m/z, retention time and HMDB id."""
    taken = set(samples)
    found = {kind: header.find(*headings) for kind, headings in ANNOTATIONS.items()}
    return {kind: column for kind, column in found.items() if column is not None and column not in taken}


def described_rows(header: Header, fields: Mapping[str, int], warnings: list[str]) -> dict[str, Description]:
    """Some columns of a table that has no measurements."""
    texts = _Texts(header, fields)
    for row in _whole_rows(
        header, header.rows(), fields["sample_id"], max(fields["sample_id"], min(1, len(header.cells) - 1)), warnings
    ):
        check_limit(texts.add(row), MAX_FEATURES, "rows")
    return texts.descriptions()


def _body(
    header: Header,
    options: ReadOptions,
    rows: Iterable[Row],
    texts: _Texts,
    measured: Sequence[int],
    check_count: Callable[[int], None],
) -> Floats:
    """The measured columns of each row as numbers. Its text goes to `texts`."""
    kept = texts.row_numbers
    width, first, last = len(measured), measured[0], measured[-1]
    numbers = Numbers(header.grid.separator, options, lambda at: header.place(kept[at // width], measured[at % width]))
    pick: Callable[[list[str]], Sequence[str]] = itemgetter(*measured)
    if last - first + 1 == width:
        pick, header.grid.fold.columns = itemgetter(slice(first, last + 1)), range(first, last + 1)
    unnamed = [at for at in range(first, len(header.cells)) if not header.cells[at].strip()]
    unnamed = sorted(set(unnamed) - {*measured, *texts.columns.values()})
    for row in rows:
        check_count(texts.add(row))
        for column in unnamed:
            if row.cell(column):
                raise InputError(f"{header.place(row.number, column)} holds a value, but its column has no heading.")
        if row.folded is None:
            numbers.add(pick(row.cells))
        else:
            numbers.add_uncut(row.folded)
    if not kept:
        raise InputError(NO_ROWS)
    return numbers.finish().reshape(len(kept), width)


def _whole_rows(header: Header, rows: Iterable[Row], names: int, last: int, warnings: list[str]) -> Iterator[Row]:
    """The rows of data, named in column `names`. Each must reach column `last`, or its cells may have slipped."""
    width = len(header.cells)
    usual = Counter(len(row.cells) for row in header.below).most_common(1)
    widest = max(width, usual[0][0]) if usual else width
    left_out: list[str] = []
    for row in rows:
        cells = row.cells
        count = len(cells)
        if count == 1 and last > 0 and NOTE.match(cells[0].strip()):
            left_out.append(cells[0])
        elif count <= last or (count > width and (count > widest or row.extent > width)):
            raise InputError(
                f"Row {row.number} has {count} cells, but the header in row {header.row.number} has {width}. "
                "The file may be cut short, or a cell may hold a separator without quotes."
            )
        elif (name := cells[names].strip() or cells[0]).lower().rstrip(":") in SUMMARY_ROWS:
            left_out.append(name)
        elif cells != header.cells:
            yield row
        if len(left_out) > MAX_FEATURES:
            check_limit(len(left_out), MAX_FEATURES, "rows of notes")
    if left_out:
        warnings.append(f"Rows of notes or totals were left out: {listed(left_out)}.")


def _not_ignored(header: Header, options: ReadOptions, columns: Sequence[int]) -> Sequence[int]:
    ignored = set(map(key, options.ignore))
    return [column for column in columns if header.keys[column] not in ignored] if ignored else columns
