"""Each row must get the score that PyOD gives it when it alone is added to the reference."""

import numpy as np
import pytest
from pyod.models.cof import COF
from pyod.models.copod import COPOD
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from pyod.models.lmdd import LMDD
from pyod.models.loci import LOCI
from pyod.models.loda import LODA
from pyod.models.rgraph import RGraph
from pyod.models.sod import SOD
from pyod.models.sos import SOS

from tests.models.detectors.scoring import ours
from tests.models.tables import healthy


def split(samples, features, new=5, seed=0):
    """The new rows run from nearer the centre than any reference sample to far outside, and one is nearly a copy."""
    values = healthy(samples + new, features, seed)
    rows = values[samples:] * np.geomspace(0.5, 4, new)[:, None]
    rows[1] = values[0] + 0.1 * rows[1]
    return values[:samples], rows


def joined(model, train, rows):
    return [model.fit(np.vstack([train, row])).decision_scores_[-1] for row in rows]


@pytest.mark.parametrize(("name", "model"), [("ecod", ECOD), ("copod", COPOD)])
def test_tail_detectors_with_tied_values(name, model):
    train, rows = split(30, 12)
    train[:, :3], rows[:, :3] = train[:, :3].round(1), rows[:, :3].round(1)
    assert ours(name, train, rows) == pytest.approx(joined(model(), train, rows))


@pytest.mark.parametrize(("features", "neighbours"), [(2, 3), (12, 8), (50, 29)])
def test_cof(features, neighbours):
    train, rows = split(30, features)
    expected = joined(COF(n_neighbors=neighbours), train, rows)
    assert ours("cof", train, rows, n_neighbors=neighbours) == pytest.approx(expected)


@pytest.mark.parametrize(("features", "share"), [(2, 0.1), (12, 0.25), (50, 0.5)])
def test_sos(features, share):
    train, rows = split(40, features)
    expected = joined(SOS(perplexity=40 * share), train, rows)
    assert ours("sos", train, rows, perplexity_frac=share) == pytest.approx(expected, abs=1e-4)


def test_sod_where_no_tie_decides(monkeypatch):
    train, rows = split(40, 6, new=30)
    untied = []

    def most_shared(neighbours, count):
        """PyOD's choice, which takes seconds to compile there."""
        shared = np.array([[len(set(a) & set(b)) for b in neighbours] for a in neighbours]) - 99 * np.eye(41)
        untied.append(np.sort(shared[-1])[-count] > np.sort(shared[-1])[-count - 1])
        return np.argsort(-shared)[:, :count]

    monkeypatch.setattr("pyod.models.sod._snn_imp", most_shared)
    expected = np.array(joined(SOD(n_neighbors=10, ref_set=5), train, rows))
    compared = np.array(untied) & (expected > 0)
    assert compared.sum() >= 5
    assert ours("sod", train, rows, n_neighbors=10)[compared] == pytest.approx(expected[compared])


@pytest.mark.parametrize(("features", "alpha", "k"), [(2, 0.5, 1), (20, 0.5, 3), (20, 0.1, 2)])
@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
def test_loci(features, alpha, k):
    train, rows = split(40, features, new=4)
    expected = joined(LOCI(alpha=alpha, k=k + 1e-9), train, rows)  # At exactly k, rounding decides in PyOD.
    assert ours("loci", train, rows, alpha=alpha, k=k) == pytest.approx(expected)


@pytest.mark.parametrize(("features", "shift"), [(2, 0), (25, 0), (25, 3)])
def test_lmdd(features, shift):
    train, rows = split(30, features, new=8)
    train[::4] += shift
    expected = joined(LMDD(n_iter=20, random_state=0), train, rows)
    assert np.count_nonzero(expected) >= 3
    assert ours("lmdd", train, rows, n_iter=20) == pytest.approx(expected)


@pytest.mark.parametrize(("samples", "features", "gamma"), [(24, 60, 100), (32, 20, 50), (32, 4, 100)])
def test_rgraph(samples, features, gamma):
    train, rows = split(samples, features)
    model = RGraph(n_nonzero=samples // 4, gamma=gamma, preprocessing=False, active_support=False, verbose=False)
    assert ours("rgraph", train, rows, gamma=gamma) == pytest.approx(joined(model, train, rows), rel=2e-3, abs=1e-6)


@pytest.mark.parametrize(("metric", "method"), [("euclidean", "mean"), ("l1", "largest"), ("l2", "median")])
def test_knn(metric, method):
    train, rows = split(100, 12)
    expected = KNN(n_neighbors=5, metric=metric, method=method).fit(train).decision_function(rows)
    assert ours("knn", train, rows, metric=metric, method=method) == pytest.approx(expected)


@pytest.mark.parametrize("bins", [10, "auto"])
def test_loda_inside_its_histograms_and_higher_outside(bins):
    train, rows = split(60, 12)
    inside, outside = (train[:5] + train[5:10]) / 2, 1000 * rows
    expected = LODA(n_bins=bins, n_random_cuts=50, random_state=0).fit(train).decision_function(inside) * 50
    assert ours("loda", train, inside, n_bins=bins, n_random_cuts=50) == pytest.approx(expected)
    assert ours("loda", train, outside, n_bins=bins, n_random_cuts=50).min() > 5 * expected.max()
