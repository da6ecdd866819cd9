"""Several sets of vectors for the same tasks, and how much each of them counts."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy import linalg

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.geometry import normalised
from hlq_ls_plugin.labeling.learning.kernel import solved_ridge
from hlq_ls_plugin.labeling.learning.parameters import KERNEL, VIEWS
from hlq_ls_plugin.labeling.learning.words import Words


class Views:
    """The tasks' own vectors, a reworked copy of them if they are a table, and added vectors.

    Each later view takes a share from all those before it.
    """

    def __init__(self, own: Floats, added: Sequence[Floats], words: Words | None) -> None:
        self._words, (tasks, columns) = words, own.shape
        self._is_table = columns <= VIEWS.max_columns and VIEWS.min_rows <= tasks <= VIEWS.max_rows
        self._views = [own, *([_ranked(own)] if self._is_table else []), *added]
        self._shares = [0.0] * self._is_table + [VIEWS.first_share] * len(added)
        self._column_weights: list[Floats] = [np.ones(v.shape[1], np.float32) for v in self._views]

    @cached_property
    def points(self) -> Floats:
        """All the views side by side."""
        return np.hstack(self._views) if self._shares else self._views[0]

    @property
    def weights(self) -> Floats:
        """For each column of `points`. The weighted points have a mean square norm of 1."""
        parts = zip(self._column_weights, _portions(self._shares), strict=True)
        return np.concatenate([weights * portion**0.5 for weights, portion in parts])

    @property
    def is_mixed(self) -> bool:
        """Whether any but the tasks' own vectors count."""
        return any(self._shares)

    def fit(self, examples: Ints, targets: Mask) -> None:
        """Keep the shares with which each of the answers is best predicted from the others."""
        if not self._shares or len(examples) < VIEWS.min_examples:
            return
        gains = [VIEWS.change_must_gain] * len(self._shares)
        if self._is_table:
            self._column_weights[1] = _relevance(self._views[1], examples, targets)
            gains[0] = VIEWS.change_must_gain if self._shares[0] else VIEWS.table_must_gain
        loss = self._loss(examples, targets)
        for index, share in enumerate(self._shares):
            before, after = self._shares[:index], self._shares[index + 1 :]
            losses = {tried: loss([*before, tried, *after]) for tried in VIEWS.shares}
            losses[share] *= 1 - gains[index]
            self._shares[index] = min(losses, key=losses.__getitem__)

    def _loss(self, examples: Ints, targets: Mask) -> Callable[[list[float]], float]:
        views = zip(self._views, self._column_weights, strict=True)
        distances = np.array([_squared_distances(view[examples] * w) for view, w in views])
        shared: Floats = KERNEL.ridge * np.eye(len(examples), dtype=np.float32)
        if self._words:
            words = self._words.of_tasks[examples]
            shared += KERNEL.word_weight * (words @ words.T).toarray()

        def loss(shares: list[float]) -> float:
            mixed = np.tensordot(_portions(shares), distances, 1)
            kernels = (np.exp(-np.minimum(s * mixed, 18)) for s in VIEWS.sharpnesses)
            return min(_leave_one_out_loss(kernel + shared, targets) for kernel in kernels)

        return loss


def _portions(shares: Sequence[float]) -> Floats:
    portions: Floats = np.ones(1)
    for share in shares:
        portions = np.append((1 - share) * portions, share)
    return portions.astype(np.float32)


def _ranked(table: Floats) -> Floats:
    """Ranks tell apart the many small values of a column of counts or amounts.

    Other columns stay as they are, since their outliers are often a rare class.
    """
    ranked, spread = table.copy(), table.std(axis=0)
    is_skewed = np.median(table, axis=0) - table.min(axis=0) < VIEWS.skewed_below * spread
    for index in np.flatnonzero(is_skewed):
        _, place, counts = np.unique(table[:, index], return_inverse=True, return_counts=True)
        ranks = (np.cumsum(counts) - counts / 2)[place]
        ranked[:, index] = ranks * spread[index] / (ranks.std() or 1)
    return normalised(ranked)


def _relevance(table: Floats, examples: Ints, targets: Mask) -> Floats:
    """A weight for each column, by how much an ensemble of trees relies on it."""
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(VIEWS.trees, max_features="sqrt", random_state=0)
    importance = forest.fit(table[examples], np.squeeze(targets)).feature_importances_
    squares = len(importance) * importance + VIEWS.least_relevance
    return np.sqrt(squares / (squares @ table.var(axis=0) or 1)).astype(np.float32)


def _squared_distances(points: Floats) -> Floats:
    products = points @ points.T
    norms = np.diag(products)
    return np.maximum(norms[:, None] + norms - 2 * products, 0)


def _leave_one_out_loss(gram: Floats, targets: Mask) -> float:
    try:
        return float(np.square(solved_ridge(gram, targets)[1]).sum())
    except linalg.LinAlgError:  # rounding, among points that are very far out
        return np.inf
