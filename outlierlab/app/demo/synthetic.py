"""Synthetic plasma samples. The metabolite names are real; every value is drawn at random."""

import numpy as np

from outlierlab.app.reading.writing import write_csv

AMINO_ACIDS = """alanine arginine asparagine aspartate citrulline cystine glutamate glutamine glycine histidine
isoleucine leucine lysine methionine ornithine phenylalanine proline serine taurine threonine tryptophan tyrosine
valine"""
ORGANIC_ACIDS = """citrate fumarate glutarate hippurate lactate malate methylmalonate orotate phenyllactate pyruvate
succinate urate 2-oxoisocaproate 3-hydroxybutyrate"""
ACYLS = "acetyl propionyl butyryl isovaleryl hexanoyl octanoyl decanoyl lauroyl myristoyl palmitoyl oleoyl stearoyl"
FEATURES = [
    *AMINO_ACIDS.split(),
    *ORGANIC_ACIDS.split(),
    *(f"{acyl}carnitine" for acyl in ACYLS.split()),
    *(f"{kind} {carbons}:{bonds}" for kind in ("PC", "SM", "TG") for carbons in range(32, 44, 2) for bonds in range(4)),
]
# How many times each disease multiplies its markers.
DISEASES: dict[str, dict[str, float]] = {
    "phenylketonuria": {"phenylalanine": 14, "phenyllactate": 20, "tyrosine": 0.5},
    "MCAD deficiency": {"octanoylcarnitine": 25, "hexanoylcarnitine": 8, "decanoylcarnitine": 4},
    "maple syrup urine disease": {"leucine": 9, "isoleucine": 5, "valine": 3, "2-oxoisocaproate": 12},
}


def synthetic_table(prefix: str, samples: int, *, seed: int, diseases: dict[int, str] | None = None) -> bytes:
    """A CSV file of raw intensities, with a disease in the given rows."""
    assay = np.random.default_rng(0)
    levels, loadings = assay.uniform(10, 16, len(FEATURES)), assay.normal(0, 0.07, (8, len(FEATURES)))
    rng = np.random.default_rng(seed)
    logs = levels + rng.standard_normal((samples, 8)) @ loadings + rng.normal(0, 0.2, (samples, len(FEATURES)))
    values = np.exp(logs + rng.normal(0, 0.1, (samples, 1)))
    for row, disease in (diseases or {}).items():
        for feature, factor in DISEASES[disease].items():
            values[row, FEATURES.index(feature)] *= factor
    rows = [[f"{prefix}{n:03}", f"P-{prefix}{n:03}", *row] for n, row in enumerate(values.round().tolist(), start=1)]
    return write_csv(["sample_id", "patient_id", *FEATURES], rows).encode()
