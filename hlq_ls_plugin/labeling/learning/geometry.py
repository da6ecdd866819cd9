"""The space in which tasks are compared."""

from collections.abc import Sequence
from copy import copy

import numpy as np
from scipy import linalg, sparse

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.parameters import METRIC

MAX_INPUT_DIMENSIONS = 512
SAMPLE = 20_000


def sample_rows(n: int) -> Ints:
    return np.random.default_rng(0).choice(n, min(n, SAMPLE), replace=False)


def normalised(vectors: Floats) -> Floats:
    """A float32 copy with mean zero and mean square norm 1, in a workable dimension."""
    points = np.empty(vectors.shape, np.float32)
    # Shift and scale before narrowing: float32 would overflow or lose small differences.
    centre = vectors.mean(axis=0, dtype=np.float64)
    extent = float(np.max(vectors.max(axis=0) - centre)) or 1.0
    for start in range(0, len(points), SAMPLE):
        points[start : start + SAMPLE] = (vectors[start : start + SAMPLE] - centre) / extent
    if vectors.shape[1] > MAX_INPUT_DIMENSIONS:
        from sklearn.utils.extmath import randomized_svd

        sample = points[sample_rows(len(points))]
        axes = randomized_svd(sample, MAX_INPUT_DIMENSIONS, n_iter=1, random_state=0)[2]
        points = points @ axes.T
    points /= np.sqrt(np.einsum("ij,ij->i", points, points).mean()) or 1
    return points


def side_by_side(points: Floats, added: Sequence[Floats]) -> Floats:
    """Normalised vectors of the same tasks as one such set, in which each counts alike."""
    return np.hstack([points, *added]) / (1 + len(added)) ** 0.5 if added else points


class Metric:
    """Linear maps of the points that bring tasks with the same guess together."""

    def __init__(self, points: Floats) -> None:
        self._rows = sample_rows(len(points))
        self._sample = points[self._rows]
        self._covariance = (self._sample.T @ self._sample).astype(float) / len(self._rows)
        self._identity = np.eye(points.shape[1])
        self._covariance += 1e-9 * self._identity
        self._weighting = self._identity

    def weighted(self, weights: Floats) -> "Metric":
        """The same, with each column first multiplied by its weight. A weight may be 0."""
        kept, metric = np.flatnonzero(weights), copy(self)
        metric._weighting = (self._identity * weights)[:, kept]
        metric._identity = np.eye(len(kept))
        metric._covariance = (self._covariance * np.outer(weights, weights))[np.ix_(kept, kept)]
        return metric

    def plain(self) -> Floats:
        return self._reduced(self._identity)

    def fitted(self, guess: Ints) -> Floats:
        """Shrink the directions that vary within classes, then stretch those between them."""
        means, shares = self._class_means(guess[self._rows])
        means = means @ self._weighting
        return self._stretched(means, (means.T * shares) @ means)

    def fitted_to_options(self, chosen: Mask) -> Floats:
        """The same for tasks that may each have several options, which `chosen` marks."""
        options = chosen[self._rows][:, chosen[self._rows].any(axis=0)].astype(np.float32)
        means = (options.T @ self._sample) @ self._weighting / len(options)
        together = (options.T @ options).astype(float) / len(options)
        together += 1e-3 * np.diag(np.diag(together))  # options may always come together
        return self._stretched(means, means.T @ np.linalg.solve(together, means))

    def _stretched(self, means: Floats, explained: Floats) -> Floats:
        variances, axes = linalg.eigh(self._covariance - explained)
        whiten = axes / np.sqrt(variances / variances.mean() + METRIC.whitening_damping)
        total = whiten.T @ self._covariance @ whiten
        ridge = METRIC.discriminant_ridge * np.trace(total) / len(total) * self._identity
        normals = np.linalg.solve(total + ridge, (means @ whiten).T)
        normals /= np.linalg.norm(normals, axis=0) + 1e-12
        between = normals @ normals.T
        between *= np.trace(total) / (np.vdot(between, total) + 1e-12)
        share = METRIC.discriminant_share
        stretch = share * between + (1 - share) * self._identity
        return self._reduced(whiten @ np.linalg.cholesky(stretch))

    def _class_means(self, guess: Ints) -> tuple[Floats, Floats]:
        _, index, sizes = np.unique(guess, return_inverse=True, return_counts=True)
        members = sparse.csr_array((np.ones(len(index), np.float32), (index, range(len(index)))))
        return (members @ self._sample) / sizes[:, None] * (1 - 1e-4), sizes / len(index)

    def _reduced(self, transform: Floats) -> Floats:
        variances, axes = linalg.eigh(transform.T @ self._covariance @ transform)
        kept = slice(-METRIC.dimensions, None)
        reduced = transform @ axes[:, kept] / np.sqrt(variances[kept].sum())
        return (self._weighting @ reduced).astype(np.float32)
