"""Whether combinations are better learnt as whole classes than option by option."""

import numpy as np
from scipy.stats import entropy

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.labeling.learning.combinations import Combinations, Keys
from hlq_ls_plugin.labeling.learning.parameters import PARTS


def are_best_learnt_whole(combinations: Combinations, answers: Ints) -> bool:
    """True in two cases, in both of which the options have nothing to share.

    There are no more combinations than options, as in a single choice or a tree of choices. Or
    the options come in fixed bundles: few answers are a new combination, and little about any
    question is left open by the others.
    """
    if not combinations.outnumber_options(answers):
        return True
    codes, counts = np.unique(answers, return_counts=True)
    if (counts == 1).sum() > PARTS.whole_novelty * len(answers):
        return False
    chosen = combinations.chosen(codes)
    keys = combinations.keys(chosen)
    questions, together = combinations.questions(), _entropy(keys, counts)
    left_open = sum(
        together - _entropy(keys - chosen[:, own] @ combinations.option_keys[own], counts)
        for own in questions == np.unique(questions)[:, None]
    )
    return left_open < PARTS.whole_freedom * together


def _entropy(keys: Keys, counts: Ints) -> float:
    return float(entropy(np.bincount(np.unique(keys, return_inverse=True)[1], counts)))
