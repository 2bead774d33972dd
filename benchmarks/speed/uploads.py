"""A whole upload against the scikit-learn script that gives a lab a calibrated answer."""

import io
import time
from statistics import median

import numpy as np
import pandas as pd
from sklearn.covariance import ShrunkCovariance
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.markdown import print_table
from benchmarks.speed.measuring import PeakMemory, seconds, serving
from tests.service import as_csv, normal_samples

# Reference samples, features, and batches to time.
SIZES = ((552, 307, 7), (123, 6362, 7), (300, 1500, 5), (2000, 10_000, 1))


def script(reference: np.ndarray, file: bytes, threads: int) -> None:
    """PCA on reference and batch, then Mahalanobis, once for each of ten folds so that there is a threshold."""
    batch = pd.read_csv(io.BytesIO(file), index_col=0).to_numpy()
    with threadpool_limits(threads):
        for fold in range(10):
            training = np.arange(len(reference)) % 10 != fold
            scaled = StandardScaler().fit(reference[training]).transform(np.concatenate([reference, batch]))
            components = PCA(60, random_state=fold).fit_transform(scaled)
            training = np.pad(training, (0, len(batch)))
            ShrunkCovariance().fit(components[training]).mahalanobis(components[~training])


def main() -> None:
    header, rows = ["Reference", "Script", "Upload", "Times faster", "Making the cohort", "Largest process"], []
    for samples, features, runs in SIZES:
        reference = normal_samples(samples, features)
        table = as_csv(reference)
        first, *files = (as_csv(normal_samples(48, features, seed=seed)) for seed in range(1, runs + 2))
        with serving() as service:
            service.cohort()  # Waits until the fit process has started.
            with PeakMemory() as peak:
                making = seconds(service.cohort, table)
                cohort = service.get("/v1/cohorts")["items"][0]["name"]
                service.batch(cohort, first)
            theirs, ours = [], []
            for file in files:
                theirs.append(min(seconds(script, reference.to_numpy(), file, threads) for threads in (1, 2)))
                time.sleep(0.3)  # The script's BLAS threads spin on for a tenth of a second, on the service's cores.
                ours.append(seconds(service.batch, cohort, file))
        their, our = median(theirs), median(ours)
        size = f"{samples:,} x {features:,}"
        rows.append(
            [size, f"{their:.2f} s", f"{our:.3f} s", f"{their / our:.1f}", f"{making:.1f} s", f"{peak.megabytes} MB"]
        )
    print_table("An upload of 48 samples", header, rows)
