"""An answer to a task is the best guess for its exact copies. It is still only a guess."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.labeling.learning.learner import Scores, dense_blocks, placed
from hlq_ls_plugin.labeling.learning.parameters import LEARNER


def with_answers_of_copies(scores: Scores, labels: Ints, original: Ints) -> Scores:
    """`original` has each task's first copy. The more copies disagree, the less they count."""
    known = np.flatnonzero(labels >= 0)
    answers = np.bincount(original[known], minlength=len(labels))
    rows = np.flatnonzero((labels < 0) & (answers[original] > 0))
    if not len(rows):
        return scores
    votes = sparse.csr_array(
        (np.ones(len(known), np.float32), (original[known], labels[known])), scores.table.shape
    )
    repeats, conflicts = len(known) - np.count_nonzero(answers), votes.nnz
    conflicts -= np.count_nonzero(answers)
    trust = (repeats - conflicts + LEARNER.trust_in_copies) / (2 * conflicts + 1)
    scale = sparse.diags_array(1 / (1 + trust * answers[original[rows]]))
    mixed = (scale @ (scores.table[rows] + trust * votes[original[rows]])).astype(np.float32)
    own = Scores.from_blocks((block for _, block in dense_blocks(mixed)), scores.guess[rows])
    guess, margin = scores.guess.copy(), scores.margin.copy()
    guess[rows], margin[rows] = own.guess, own.margin
    others = np.setdiff1d(np.arange(len(labels)), rows, assume_unique=True)
    table = placed(scores.table[others], others, len(labels)) + placed(own.table, rows, len(labels))
    return replace(scores, table=table, guess=guess, margin=margin)
