"""CPU time of the detectors on a synthetic reference of 552 by 307 with a batch of 40, on one thread.

python benchmarks/detector_speed.py pyod [DETECTOR]...      against PyOD, for the same scores
python benchmarks/detector_speed.py batches [DETECTOR]...   a first and a later batch through the whole pipeline
"""

import signal
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from outlierlab.models.detectors import DETECTORS
from outlierlab.models.pipeline import fit_reference, score_batch
from outlierlab.models.settings import Settings
from outlierlab.models.table import Feature, Floats, Sample, Table

SAMPLES, FEATURES, BATCH = 552, 307, 40
PYOD_SECONDS = 240

T = TypeVar("T")


def synthetic() -> tuple[Floats, Floats]:
    """Correlated z-scores. Every tenth sample of the batch has three raised features."""
    generator = np.random.default_rng(0)
    values = generator.standard_normal((SAMPLES + BATCH, 15)) @ generator.standard_normal((15, FEATURES)) * 0.18
    values += 0.7 * generator.standard_normal(values.shape)
    values[SAMPLES::10, :3] += 8
    return values[:SAMPLES], values[SAMPLES:]


def timed(work: Callable[..., T], *arguments: Any) -> tuple[float, T]:
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def our_scores(name: str, train: Floats, batch: Floats) -> Floats:
    return DETECTORS[name]().fit(train)(batch)


def pyod_score(name: str, train: Floats, row: Floats) -> float:
    """PyOD scores a row against the reference alone only by fitting on the two together."""
    from pyod.models.lmdd import LMDD
    from pyod.models.loci import LOCI
    from pyod.models.rgraph import RGraph

    model = {
        "lmdd": LMDD(random_state=0),
        "loci": LOCI(alpha=0.5, k=1 + 1e-9),
        "rgraph": RGraph(
            n_nonzero=len(train) // 4, gamma=100, preprocessing=False, active_support=False, verbose=False
        ),
    }[name]
    with warnings.catch_warnings(action="ignore"):
        return float(model.fit(np.vstack([train, row])).decision_scores_[-1])


def give_up(*_: object) -> NoReturn:
    raise TimeoutError


def against_pyod(names: list[str]) -> None:
    """PyOD is timed for one row. It needs as long for each of the others."""
    train, batch = synthetic()
    signal.signal(signal.SIGPROF, give_up)
    print(f"| Detector | Here, {BATCH} rows | PyOD, 1 row | Times faster for {BATCH} rows | Score here | In PyOD |")
    for name in names or ["lmdd", "loci", "rgraph"]:
        our_scores(name, train[:30], batch[:1])  # Imports and compiles.
        pyod_score(name, train[:30], batch[0])
        ours, scores = timed(our_scores, name, train, batch)
        row = np.abs(scores).argmax()
        signal.setitimer(signal.ITIMER_PROF, PYOD_SECONDS)
        try:
            theirs, expected = timed(pyod_score, name, train, batch[row])
            over = ""
        except TimeoutError:
            theirs, expected, over = PYOD_SECONDS, np.nan, "over "
        signal.setitimer(signal.ITIMER_PROF, 0)
        ratio = f"{over}{theirs * BATCH / ours:,.0f}"
        print(f"| {name} | {ours:.2f} s | {over}{theirs:.1f} s | {ratio} | {scores[row]:.6g} | {expected:.6g} |")


def table(values: Floats) -> Table:
    samples = [Sample(f"s{row}") for row in range(len(values))]
    return Table(samples, [Feature(f"m{column}") for column in range(values.shape[1])], values)


def batches(names: list[str]) -> None:
    train, batch = synthetic()
    print("| Detector | First batch | Later batch |")
    for name in names or [name for name, method in DETECTORS.items() if method.available()]:
        settings = Settings(detector=name, scale="zscore")
        score_batch(fit_reference(table(train[:30, :10]), settings), table(batch[:1, :10]))  # Imports and compiles.
        reference = fit_reference(table(train), settings)
        first, later = (timed(score_batch, reference, table(batch))[0] for _ in range(2))
        print(f"| {name} | {first:.2f} s | {later:.2f} s |")


if __name__ == "__main__":
    with threadpool_limits(1):
        {"pyod": against_pyod, "batches": batches}[sys.argv[1]](sys.argv[2:])
