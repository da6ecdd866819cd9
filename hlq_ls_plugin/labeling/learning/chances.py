"""Guesses and margins from a table of each class's chance."""

import numpy as np
from scipy import sparse
from scipy.special import logit

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.learning.parameters import CALIBRATION, PARTS


def likeliest(table: sparse.csr_array) -> tuple[Ints, Floats]:
    """Each row's best column and its entry. SciPy's argmax takes the rows one at a time."""
    chance, entries = table.max(axis=1).toarray().ravel(), table.tocoo()
    guess, is_best = np.zeros(len(chance), np.int32), entries.data == chance[entries.row]
    guess[entries.row[is_best]] = entries.col[is_best]
    return guess, chance


def margin_at(chance: Floats) -> Floats:
    """The margin at which a whole class is usually right with this chance."""
    log_odds = logit(np.clip(chance, 0.02, 1 - 1e-4))
    return ((log_odds + CALIBRATION.prior_offset) / PARTS.slope).astype(np.float32)
