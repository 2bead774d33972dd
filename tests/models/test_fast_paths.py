"""Each shortcut against the plain computation."""

import numpy as np
import pytest
from scipy.stats import t
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge as PlainRidge

from outlierlab.models.pca import BatchPca
from outlierlab.models.quantiles import column_quantiles
from outlierlab.models.screening.ridge import Ridge
from outlierlab.models.screening.tails import Tails
from tests.models.tables import healthy


@pytest.mark.parametrize(("samples", "features", "batch"), [(30, 80, 6), (80, 30, 6), (20, 25, 60), (700, 900, 20)])
def test_the_updated_pca_is_that_of_reference_plus_batch(samples, features, batch):
    values = healthy(samples + batch, features).astype(np.float32)
    values[samples:, :4] += 6
    found = BatchPca.prepare(values[:samples]).project(values[samples:], 10)
    plain = PCA(10, svd_solver="full").fit(values.astype(float))
    expected = plain.transform(values)
    coordinates = np.r_[found.reference, found.batch]
    np.testing.assert_allclose(coordinates * np.sign((coordinates * expected).sum(axis=0)), expected, atol=0.02)
    remainders = ((values - plain.inverse_transform(expected)) ** 2).sum(axis=1)
    np.testing.assert_allclose(np.r_[found.reference_remainders, found.batch_remainders], remainders, rtol=1e-3)


@pytest.mark.parametrize("shape", [(12, 20), (20, 12)])
def test_ridge_residuals_are_those_of_one_regression_per_feature(shape):
    def plain(train, row):
        models = [PlainRidge(5, fit_intercept=False).fit(np.delete(train, j, 1), train[:, j]) for j in range(len(row))]
        return [row[j] - model.coef_ @ np.delete(row, j) for j, model in enumerate(models)]

    rows = healthy(*shape).astype(np.float32)
    ridge, left_out = Ridge.fit(rows[1:], 5)
    np.testing.assert_allclose(ridge.residuals(rows[:1])[0], plain(rows[1:], rows[0]), atol=1e-4)
    np.testing.assert_allclose(left_out[0], plain(rows[2:], rows[1]), atol=1e-4)


def test_surprise_is_the_fall_in_a_student_density():
    tails = Tails.fit(healthy(50, 200).astype(np.float32), np.ones(200, dtype=np.float32))
    residuals = np.zeros((1, 200), dtype=np.float32)
    residuals[0, :2] = 5, -4
    surprise = tails.surprise(residuals)[0]
    for side in (0, 1):
        law = t(tails.freedom[side, side], scale=np.sqrt(tails.variance[side, side]))
        assert surprise[side] == pytest.approx(law.logpdf(0) - law.logpdf(residuals[0, side]), rel=1e-4)


def test_column_quantiles_are_numpys():
    values = healthy(25, 9)
    counted = values > -0.5
    expected = np.nanquantile(np.where(counted, values, np.nan), [0, 0.1, 0.5, 1], axis=0)
    np.testing.assert_allclose(column_quantiles(values, counted, [0, 0.1, 0.5, 1]), expected)
