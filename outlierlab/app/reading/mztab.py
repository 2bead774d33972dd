"""mzTab-M: the small molecule table (SML), with sample names from MTD and m/z and retention time from SMF."""

import re
from collections.abc import Iterator
from itertools import chain

from outlierlab.app.reading.descriptions import Description
from outlierlab.app.reading.features import annotated_features
from outlierlab.app.reading.grid import Grid, Header, Row
from outlierlab.app.reading.limits import MAX_FEATURES, check_limit
from outlierlab.app.reading.numbers import is_absent
from outlierlab.app.reading.options import ReadOptions
from outlierlab.app.reading.shapes import Draft, samples_in_columns
from outlierlab.models.errors import InputError

ASSAY = re.compile(r"(?:smallmolecule_)?abundance_(assay\[\d+\])")
SAMPLE_NAMING = re.compile(r"assay\[\d+\](-ms_run_ref)?|ms_run\[\d+\]-location")
IONS = ("SMF_ID", "exp_mass_to_charge", "retention_time_in_seconds")


def read_mztab(first: Header, options: ReadOptions) -> Draft:
    rows = first.rows()
    metadata: dict[str, str] = {}
    for row in rows:
        if row.cell(0) == "SMH":
            break
        if row.cell(0) == "MTD" and SAMPLE_NAMING.fullmatch(row.cell(1)):
            metadata[row.cell(1)] = row.cell(2)
            check_limit(len(metadata), MAX_FEATURES, "lines on assays")
    else:
        raise InputError("This mzTab file has no small molecule table (no line starts with SMH).")

    molecules: list[list[str]] = []
    ions: dict[str, list[str]] = {}

    def summary_rows(header: Row) -> Iterator[Row]:
        ion_header = header
        for line in rows:
            if line.cell(0) == "SML":
                molecules.append(
                    _cells(header, line, ("SMF_ID_REFS", "chemical_name", "database_identifier", "SML_ID"))
                )
                yield line
            elif line.cell(0) == "SFH":
                ion_header = line
            elif line.cell(0) == "SMF":
                identifier, *position = _cells(ion_header, line, IONS)
                ions[identifier] = position
                check_limit(len(ions), 10 * MAX_FEATURES, "SMF lines")

    header = Header(Grid(chain([row], summary_rows(row)), first.grid.separator), 0)
    assays = {at: match[1] for at, cell in enumerate(header.cells) if (match := ASSAY.fullmatch(cell.strip()))}
    names = {at: _assay_name(assay, metadata) for at, assay in assays.items()}
    draft = samples_in_columns(header, options, names, annotations={"id": 1})

    # A molecule's first ion stands for it.
    positions = [ions.get(molecule[0].split("|")[0].strip(), ["", ""]) for molecule in molecules]
    columns = {
        "name": [name or accession for _, name, accession, _ in molecules],
        "id": [identifier or str(at + 1) for at, (*_, identifier) in enumerate(molecules)],
        "hmdb": [found[0] if (found := re.search(r"HMDB\d+", molecule[2])) else "" for molecule in molecules],
        "mz": [mz for mz, _ in positions],
        "retention_time": [seconds for _, seconds in positions],
    }
    annotations = {kind: Description("seconds", cells, str) for kind, cells in columns.items()}
    draft.features = annotated_features(annotations, len(molecules), str, options, untargeted=True)
    return draft


def _cells(header: Row, row: Row, headings: tuple[str, ...]) -> list[str]:
    cells = (row.cell(header.cells.index(name)) if name in header.cells else "" for name in headings)
    return ["" if is_absent(cell) else cell for cell in cells]


def _assay_name(assay: str, metadata: dict[str, str]) -> str:
    location = metadata.get(f"{metadata.get(f'{assay}-ms_run_ref')}-location", "")
    return next(name for name in (metadata.get(assay, ""), location, assay) if not is_absent(name))
