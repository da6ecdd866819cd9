"""Which options go together, and which never do.

A combination's lift is how much more often people give it than they would if the questions were
independent. With little evidence of its own it has the lift of its group: the combinations that
people have given, or those that nobody has.
"""

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.candidates import Candidates
from hlq_ls_plugin.labeling.learning.combinations import Keys, looked_up
from hlq_ls_plugin.labeling.learning.parameters import PARTS


class Lifts:
    def __init__(self, tested: Candidates, answers: Keys) -> None:
        """`tested` are the candidates of the answered tasks, from held-out scores."""
        given, counts = np.unique(answers, return_counts=True)
        is_hit = (tested.keys == answers[:, None]) & (tested.chance > 0)
        is_given = looked_up(tested.keys, given, counts, 0) > is_hit  # by another answer

        def totals(groups: Ints, count: int) -> Floats:
            """For each group of candidates, the hits, and the hits that were expected."""
            both = (is_hit, tested.chance)
            return np.array([np.bincount(groups.ravel(), each.ravel(), count) for each in both])

        hits, expected = totals(1 * is_given, 2) + PARTS.prior_hits
        self._of_groups = hits / expected
        self._keys = np.union1d(tested.keys, given)
        place = np.searchsorted(self._keys, tested.keys)
        hits, expected = totals(place, len(self._keys))
        self._lifts = self._lift(hits, expected, np.isin(self._keys, given))
        by_others = self._lift(hits[place] - is_hit, expected[place] - tested.chance, is_given)
        self.held_out = _lifted(tested.chance, by_others)  # as `chance`, blind to the own answer

    def chance(self, candidates: Candidates) -> Floats:
        lift = looked_up(candidates.keys, self._keys, self._lifts, self._of_groups[0])
        return _lifted(candidates.chance, lift)

    def _lift(self, hits: Floats, expected: Floats, is_given: Mask) -> Floats:
        of_group = self._of_groups[is_given.astype(int)]
        return (hits + PARTS.prior_hits) / (expected + PARTS.prior_hits / of_group)


def _lifted(chance: Floats, lift: Floats) -> Floats:
    others = np.maximum(1 - chance.sum(axis=1, keepdims=True), 0)
    return chance * lift / ((chance * lift).sum(axis=1, keepdims=True) + others)
