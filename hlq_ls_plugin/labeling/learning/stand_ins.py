"""Vectors for tasks that were given none."""

from collections.abc import Sequence

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.labeling.learning.words import Words

DIMENSIONS = 100


def stand_in_vectors(texts: Sequence[str] | None, n: int) -> Floats:
    """The main directions of the texts' words, or else one point for all the tasks."""
    if texts is None:
        return np.zeros((n, 1))
    from sklearn.utils.extmath import randomized_svd

    words = Words(texts, []).of_tasks[:n]
    return words @ randomized_svd(words, DIMENSIONS, random_state=0)[2].T
