"""The evidence that the stack weighs."""

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.labeling.advice.advisers import Adviser
from hlq_ls_plugin.labeling.advice.parameters import STACK, Prior
from hlq_ls_plugin.labeling.advice.stack import Term


def score_terms(scores: sparse.csr_array, priors: tuple[Prior, Prior]) -> list[Term]:
    """A learner's scores. Their roots set a class with a small score apart from those with none."""
    entries = scores.tocoo()
    values = (entries.data, np.sqrt(entries.data))
    return [Term(entries.row, entries.col, *pair) for pair in zip(values, priors, strict=True)]


def commonest_term(labels: Ints) -> Term:
    """For tasks with no content, the best guess before any advice."""
    n, commonest = len(labels), np.bincount(labels[labels >= 0], minlength=1).argmax()
    return Term(np.arange(n), np.full(n, commonest), np.ones(n), STACK.commonest)


def advice_terms(adviser: Adviser, classes: int) -> list[Term]:
    """Terms for the advised class. Each has one entry for each task that has such a class."""
    codes = adviser.codes
    rows = np.flatnonzero(codes >= 0)
    code, sureness, ones = codes[rows], adviser.sureness[rows], np.ones(len(rows))
    is_unscored = np.isnan(adviser.scores[rows])
    by_score = [Term(rows, code, sureness, STACK.score)]
    if (claimed := adviser.claimed_odds()) is not None:
        by_score = [
            Term(rows, code, claimed[rows], STACK.claimed_odds),
            Term(rows, code, sureness, STACK.score_beside_odds),
        ]
    # To be as often right among more classes takes higher odds.
    more = STACK.advice_per_class * np.log(max(classes - 1, 1))
    return [
        Term(rows, code, ones, (STACK.advice[0] + more, STACK.advice[1] + more)),
        *by_score,
        Term(rows, code, np.maximum(sureness, 0), STACK.high_score),
        Term(rows, code, ones * (is_unscored & ~is_unscored.all()), STACK.no_score),
        Term(rows, code, ones, STACK.pair, group=code),
        Term(rows, code, sureness, STACK.pair_score, group=code),
    ]


def confusion_terms(adviser: Adviser, labels: Ints, classes: int) -> list[Term]:
    """Terms for the classes that people have more than once given instead of the advised one."""
    codes = adviser.codes
    differs = (codes >= 0) & (labels >= 0) & (codes != labels)
    pairs, counts = np.unique(
        np.column_stack([codes[differs], labels[differs]]), axis=0, return_counts=True
    )
    advised, given = pairs[counts > 1].T
    numbers = np.arange(len(advised))
    of_class = sparse.csr_array((numbers + 1, (advised, numbers)), (classes, len(numbers)))
    rows = np.flatnonzero(codes >= 0)
    entries = of_class[codes[rows]].tocoo()
    row, pair = rows[entries.row], entries.col
    spread = STACK.pair[1] + STACK.pair_per_class * np.log(max(classes - 1, 1))
    return [
        Term(row, given[pair], np.ones(len(row)), (0, spread), group=pair),
        Term(row, given[pair], adviser.sureness[row], STACK.pair_score, group=pair),
    ]
