"""The few combinations of options that are likeliest for each task."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.combinations import Keys
from hlq_ls_plugin.labeling.learning.option_odds import OptionOdds
from hlq_ls_plugin.labeling.learning.parameters import PARTS

IMPOSSIBLE = 1e3  # the cost of a change that the form does not allow


@dataclass(frozen=True)
class Candidates:
    """Each task's best answer to every question, with any of its likeliest changes made.

    A change gives a question another option, or takes its option away.
    """

    questions: Ints  # for each option
    best: Mask  # tasks by options
    toggled: Ints  # tasks by changes: the option that the change gives or takes
    subsets: Mask  # candidates by changes: those that make the candidate
    keys: Keys  # tasks by candidates
    chance: Floats  # tasks by candidates, if the questions are independent

    @classmethod
    def of(cls, log_odds: Floats, odds: OptionOdds, option_keys: Keys) -> "Candidates":
        questions, tasks = odds.questions, np.arange(len(log_odds))[:, None]
        best = _best_answers(log_odds, odds)
        held_odds, held_keys = (
            odds.by_question(best * log_odds),
            odds.by_question(best * option_keys),
        )
        # Each option is one change, which costs the log-odds that it gives up.
        cost = held_odds[:, questions] - ~best * log_odds
        cost[best & ~odds.may_be_empty[questions]] = IMPOSSIBLE
        count = min(PARTS.changes, len(questions))
        toggled = np.argpartition(cost, count - 1, axis=1)[:, :count]
        changed = questions[toggled]
        shift = ~best[tasks, toggled] * option_keys[toggled] - held_keys[tasks, changed]
        subsets = np.array(list(product([False, True], repeat=count)))
        log_chance = held_odds.sum(axis=1) - np.log(odds.totals(log_odds)).sum(axis=1)
        chance = np.exp(np.maximum(log_chance[:, None] - cost[tasks, toggled] @ subsets.T, -60))
        for a, b in combinations(range(count), 2):  # a question cannot change twice
            chance[np.ix_(changed[:, a] == changed[:, b], subsets[:, a] & subsets[:, b])] = 0
        keys = held_keys.sum(axis=1)[:, None] + shift @ subsets.T
        return cls(questions, best, toggled, subsets, keys, chance)

    def options(self, tasks: Ints, candidate: Ints) -> Mask:
        """The options of one candidate for each of `tasks`."""
        chosen = self.best[tasks]
        for option, is_made in zip(self.toggled[tasks].T, self.subsets[candidate].T, strict=True):
            rows, option = np.flatnonzero(is_made), option[is_made]
            chosen[rows] &= self.questions != self.questions[option, None]
            chosen[rows, option] = ~self.best[tasks[rows], option]
        return chosen


def _best_answers(log_odds: Floats, odds: OptionOdds) -> Mask:
    best = (log_odds > 0) | ~odds.may_be_empty[odds.questions]
    for question in np.flatnonzero(np.bincount(odds.questions) > 1):
        options = np.flatnonzero(odds.questions == question)
        best[:, options] &= options == options[log_odds[:, options].argmax(axis=1), None]
    return best
