"""Predict each feature from all the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from outlierlab.models.table import Singles


@dataclass(frozen=True)
class Ridge:
    """One ridge regression per feature, all read off one matrix.

    With X the training rows and P = penalty * inv(X'X + penalty * I), the residual of feature j
    for a row x is (Px)[j] / P[j, j]. P is kept as I - F'F, where F is no larger than X.
    """

    factor: Singles
    diagonal: Singles

    @classmethod
    def fit(cls, rows: Singles, penalty: float) -> tuple[Self, Singles]:
        """The regressions, and each training row's residuals had it been left out."""
        root = rows if len(rows) <= rows.shape[1] else np.asarray(np.linalg.qr(rows, mode="r"))
        gram = root @ root.T
        gram[np.diag_indices_from(gram)] += penalty
        lower = cholesky(gram, lower=True, check_finite=False)
        whitener = solve_triangular(lower, np.eye(len(root), dtype=np.float32), lower=True, check_finite=False)
        factor = whitener @ root
        ridge = cls(factor, 1 - np.einsum("ij,ij->j", factor, factor))

        if root is rows:
            weights, slack = whitener.T @ factor, np.einsum("ij,ij->j", whitener, whitener) * penalty
            weights *= penalty
        else:
            weights = rows - rows @ (factor.T @ factor)
            slack = 1 - np.einsum("ij,ij->i", weights, rows) / penalty
        # Sherman-Morrison: without row x, Px grows by 1 / slack and P[j, j] by (Px)[j]^2 / (penalty * slack).
        divisor = weights**2
        divisor /= penalty
        divisor += np.outer(slack, ridge.diagonal)
        weights /= divisor
        return ridge, weights

    def residuals(self, rows: Singles) -> Singles:
        return (rows - rows @ self.factor.T @ self.factor) / self.diagonal
