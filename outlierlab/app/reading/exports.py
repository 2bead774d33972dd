"""The layouts of instrument software. Each is known by headings that mark it, wherever they stand."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import takewhile

from outlierlab.app.reading.descriptions import field_columns, field_positions
from outlierlab.app.reading.grid import Grid, Header, Row
from outlierlab.app.reading.metabolon import read_client_table, read_metabolon
from outlierlab.app.reading.mztab import read_mztab
from outlierlab.app.reading.numbers import is_absent, is_text, small_number
from outlierlab.app.reading.options import ReadOptions
from outlierlab.app.reading.shapes import Draft, annotation_columns, long_form, samples_in_columns, samples_in_rows
from outlierlab.app.reading.vocabulary import ANNOTATION_OF, FEATURE_DETAIL, SAMPLE_FIELDS, key, words
from outlierlab.models.errors import InputError
from outlierlab.models.table import Feature

ROWS_SEARCHED = 60
CELLS_SEARCHED = 120

MZMINE_NETWORKING = re.compile(
    "correlationgroupid|annotationnetworknumber|bestion|automs2verify|identifiedbyn|partners|neutralmmass|unnamed.*"
)
MSDIAL_ROWS = words("class filetype type injectionorder batchid")
PROGENESIS_BLOCK = "(raw|normali[sz]ed)abundance"
PROGENESIS_IDENTIFICATION = re.compile(r"accepted.+|adducts|formula|(fragmentation)?score|masserrorppm|compoundlink")


@dataclass(frozen=True)
class Layout:
    """A row is this layout's header if, for each mark, one of its headings matches as a key.

    `above` is a mark that an earlier row must have.
    """

    name: str
    marks: tuple[str, ...]
    read: Callable[[Header, ReadOptions], Draft]
    above: str = ""


def _decorated(header: Header, *patterns: str) -> dict[int, str]:
    """The sample names in the headings of the first pattern that any heading matches."""
    for pattern in patterns:
        compiled = re.compile(pattern, re.IGNORECASE)
        matches = {at: compiled.fullmatch(cell.strip()[:500]) for at, cell in enumerate(header.cells)}
        if names := {at: match[1] for at, match in matches.items() if match}:
            return names
    return {}


def _headed(header: Header, columns: Iterable[int]) -> dict[int, str]:
    return {at: header.row.cell(at) for at in columns if header.row.cell(at)}


def _in_minutes(options: ReadOptions) -> ReadOptions:
    return options.model_copy(update={"retention_time_unit": options.retention_time_unit or "minutes"})


def _xcms(header: Header, options: ReadOptions) -> Draft:
    peaks = header.find("npeaks")
    start = (header.find("rtmax") or 0 if peaks is None else peaks) + 1
    columns = [
        at
        for at in range(start, len(header.cells))
        if not (header.keys[at] in ANNOTATION_OF or FEATURE_DETAIL.fullmatch(header.keys[at]))
        and not re.search(r"[._ ](mean|sd)$", header.row.cell(at))
        and not is_text(header.peek(at))
    ]

    def counts_a_class(column: int) -> bool:
        """After npeaks comes a column per sample class, which counts the samples that have the peak."""
        counts, totals = (map(small_number, header.peek(at)) for at in (column, peaks or 0))
        return all(
            count is not None and count.is_integer() and count <= (total or 0)
            for count, total in zip(counts, totals, strict=True)
        )

    classes = [] if peaks is None else list(takewhile(counts_a_class, columns))
    return samples_in_columns(header, options, _headed(header, columns[len(classes) :]), untargeted=True)


def _mzmine(header: Header, options: ReadOptions) -> Draft:
    names = _decorated(
        header,
        r"(.+?)(?:[ ._]filtered)?[ ._]peak[ ._]area",
        r"datafile[:.](.+)[:.]area",
        r"(.+?)(?:[ ._]filtered)?[ ._]peak[ ._]height",
        r"datafile[:.](.+)[:.]height",
    )
    unmarked = (at for at, name in enumerate(header.keys) if not name.startswith("row") and name not in ANNOTATION_OF)
    names = names or _headed(header, (at for at in unmarked if not MZMINE_NETWORKING.fullmatch(header.keys[at])))
    return samples_in_columns(header, _in_minutes(options), names, untargeted=True)


def _msdial(header: Header, options: ReadOptions) -> Draft:
    describing = {row.cell(row.start): row for row in header.above if key(row.cell(row.start)) in MSDIAL_ROWS}
    spectrum = header.find("msmsspectrum", "eispectrum", "spectrumreferencefilename")
    last = next((row.start for row in describing.values() if row.start), spectrum)
    if last is None:
        raise InputError("This MS-DIAL export lacks the rows Class and File type, which show where its samples start.")
    columns = [
        at
        for at in range(last + 1, len(header.cells))
        if not any(key(row.cell(at)) in ("average", "stdev") for row in (*header.above, header.row))
        and not any(key(label) == "filetype" and is_absent(row.cell(at)) for label, row in describing.items())
    ]
    return samples_in_columns(header, _in_minutes(options), _headed(header, columns), describing, untargeted=True)


def _progenesis(header: Header, options: ReadOptions) -> Draft:
    index, titles = next(
        (index, row)
        for index, row in enumerate(header.above)
        if any(re.fullmatch(PROGENESIS_BLOCK, key(cell)) for cell in row.cells)
    )
    blocks = {key(cell): at for at, cell in enumerate(titles.cells) if re.fullmatch(PROGENESIS_BLOCK, key(cell))}
    start = blocks.get("rawabundance", min(blocks.values()))

    def in_block(at: int) -> bool:
        tags = any(key(row.cell(at)) == "tags" for row in header.above)
        return at == start or not (titles.cell(at) or tags or PROGENESIS_IDENTIFICATION.fullmatch(header.keys[at]))

    columns = list(takewhile(in_block, range(start, len(header.cells))))
    describing = {}
    for row in header.above[index + 1 : index + 2]:
        # A group's name is written over its first column only.
        groups = [""] * len(header.cells)
        for at in columns:
            groups[at] = row.cell(at) or groups[at - 1]
        describing["group"] = Row(row.number, groups)
    return samples_in_columns(header, options, _headed(header, columns), describing, untargeted=True)


def _compound_discoverer(header: Header, options: ReadOptions) -> Draft:
    file = r"[:. _]+(?!\W*max\W*$)(.+?)(?:[. _]raw)?(?:[. _]+\(?F\d+[.)]?)?"
    names = _decorated(header, "area" + file, r"norm[. _]+area" + file)
    rows = header.rows()
    checked = header.find("checked")
    if checked is not None and any("Checked" in row.cells for row in header.below):
        # Each compound's own tables are indented below it.
        rows = (row for row in rows if key(row.cell(checked)) not in ("", "tags"))
    return samples_in_columns(header, options, names, rows=rows, untargeted=True)


def _biocrates(header: Header, options: ReadOptions) -> Draft:
    # Rows of classes and detection limits stand among the samples, labelled in the last column before the features.
    sample_type = header.find("sampletype") or 0
    labels = [row.start for row in header.below if row.start > sample_type]
    last = max(header.find("measurementtime") or 0, min(labels, default=0))
    if not last:
        raise InputError("This Biocrates export lacks the column Measurement Time, which its features follow.")
    fields = field_positions(header.keys[: last + 1], options)
    for name, column in {"batch": header.find("platebarcode"), "tube": header.find("samplebarcode")}.items():
        if column is not None:
            fields.setdefault(name, column)
    fields.setdefault("sample_id", fields.get("tube", 0))
    measured = [
        at for at in _headed(header, range(last + 1, len(header.cells))) if not header.keys[at].endswith("status")
    ]
    rows = (row for row in header.rows() if row.start < last)
    # A ratio of metabolites is infinite where the divisor was not detected.
    options = options.model_copy(update={"missing": (*options.missing, "∞", "inf", "infinity")})
    draft = samples_in_rows(header, options, fields, measured, rows)
    # Blanks have a bar code but no identification.
    ids, tubes = draft.descriptions["sample_id"], draft.descriptions.get("tube", draft.descriptions["sample_id"])
    names = [name.strip() or tube for name, tube in zip(ids.cells, tubes.cells, strict=True)]
    draft.descriptions["sample_id"] = replace(ids, cells=names)
    return draft


SKYLINE_MOLECULE = words("moleculename molecule peptidemodifiedsequence peptide peptidesequence precursorionname")
SKYLINE_TRANSITION = words(
    "moleculelistname moleculelist proteinname protein precursor precursormz precursoradduct precursorcharge "
    "isotopelabeltype transition fragmention productmz productadduct productcharge"
)
SKYLINE_AREAS = words("area totalarea totalareams1 totalareafragment normalizedarea height")


def _transition_name(header: Header, row: Row) -> str:
    molecule = next(
        filter(None, (row.cell(at) for name in SKYLINE_MOLECULE if (at := header.find(name)) is not None)), ""
    )
    masses = (
        small_number(row.cell(at)) for name in ("precursormz", "productmz") if (at := header.find(name)) is not None
    )
    return f"{molecule} {'>'.join(f'{mz:g}' for mz in masses if mz)}".strip()


def _skyline(header: Header, options: ReadOptions) -> Draft:
    replicate = header.find("replicatename", "replicate", "filename") or 0
    if header.keys[replicate] == "replicate" and all(map(str.isdecimal, header.peek(replicate))):
        replicate = header.find(*SAMPLE_FIELDS["sample_id"], "replicate") or 0
    fields = field_columns(header, options.model_copy(update={"sample_column": header.cells[replicate]}))
    fields = {name: at for name, at in fields.items() if name == "sample_id" or at != replicate}
    fields.pop("group", None)
    identity = [at for at, name in enumerate(header.keys) if name in SKYLINE_MOLECULE + SKYLINE_TRANSITION]
    area = header.find(*SKYLINE_AREAS) or 0
    return long_form(header, options, fields, identity, area, lambda row: Feature(_transition_name(header, row)))


def _skyline_pivoted(header: Header, options: ReadOptions) -> Draft:
    names = _decorated(header, r"(.+?)(?<!total)(?<!normalized)[ .]area", r"(.+)[ .]total[ .]area(?:[ .]ms1)?")
    molecule = header.find(*SKYLINE_MOLECULE) or 0
    rows = (
        row._replace(cells=[*row.cells[:molecule], _transition_name(header, row), *row.cells[molecule + 1 :]])
        for row in header.rows()
    )
    annotations = annotation_columns(header, names) | {"name": molecule}
    return samples_in_columns(header, options, names, annotations=annotations, rows=rows)


LAYOUTS = (
    Layout("mzTab-M", ("mtd", "mztabversion"), read_mztab),
    Layout("MS-DIAL", ("alignmentid", "average(rt|mz|ri).*"), _msdial),
    Layout("XCMS", ("mz(med)?", "mzmin", "mzmax", "rtmax"), _xcms),
    Layout("MZmine", ("row(mz|retentiontime|id)", "row(mz|retentiontime)|.+peak(area|height)"), _mzmine),
    Layout("MZmine", ("mz|id", "datafile.+|mzrangemin|alignmentscores.+", "rt|area|height"), _mzmine),
    Layout("Progenesis QI", ("compound|mz|retentiontimemin",), _progenesis, above=PROGENESIS_BLOCK),
    Layout("Compound Discoverer", ("rtmin", "calcmw|molecularweight|mz", "(norm)?area.+"), _compound_discoverer),
    Layout("Metabolon", ("biochemical(name)?", "compid|superpathway|pathwaysortorder"), read_metabolon),
    Layout("Metabolon client data table", ("parentsamplename",), read_client_table),
    Layout("Biocrates", ("(plate|sample)barcode", "sampletype", "sampleidentification|measurementtime"), _biocrates),
    Layout("Skyline", ("|".join(SKYLINE_MOLECULE), "replicate(name)?|filename", "|".join(SKYLINE_AREAS)), _skyline),
    Layout("Skyline", ("|".join(SKYLINE_MOLECULE), "|".join(SKYLINE_TRANSITION), ".+area(ms1)?"), _skyline_pivoted),
)


def recognise(grid: Grid) -> tuple[Layout, int] | None:
    """The layout whose marks a row near the top has, and that row's index."""
    earlier = ""
    for index, row in enumerate(grid.head[:ROWS_SEARCHED]):
        cells = [cell for cell in row.cells[:CELLS_SEARCHED] if cell.strip("0123456789.,-+eE ")]
        keys = "\n".join(key(cell[:500]) for cell in cells)
        for layout in LAYOUTS:
            if all(_has(mark, keys) for mark in layout.marks) and (not layout.above or _has(layout.above, earlier)):
                return layout, index
        earlier += f"\n{keys}"
    return None


def _has(mark: str, keys: str) -> bool:
    return bool(re.search(f"^(?:{mark})$", keys, re.MULTILINE))


def read_export(grid: Grid, options: ReadOptions) -> tuple[str, Draft] | None:
    """The layout's name and its table, if a tool's marks are there."""
    if found := recognise(grid):
        layout, index = found
        return layout.name, layout.read(Header(grid, index), options)
    return None
