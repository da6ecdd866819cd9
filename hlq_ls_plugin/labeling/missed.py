"""How many tasks of each class the machine labels leave out of it. These are estimates."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import gammaincinv, pdtr

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.audit.certificate import Draws
from hlq_ls_plugin.labeling.learning.combinations import Combinations
from hlq_ls_plugin.labeling.learning.misses import QUANTILES, Count, Misses
from hlq_ls_plugin.labeling.learning.parameters import MISSES
from hlq_ls_plugin.labeling.parts import option_name
from hlq_ls_plugin.labeling.planning.search import weak_recall

INTERVAL = (0.05, 0.95)
SHARE_TO_FIND = 0.5
LEAST_TO_MENTION = 2


@dataclass(frozen=True)
class Missed:
    """Tasks of one class that got another label from the machine, with a 90% interval."""

    found: int  # tasks that have the label
    estimate: float
    low: int
    high: int
    weak: bool  # much of the class is probably missed
    labels_to_find: int  # further human labels that should find half of them; 0 unless weak

    @property
    def recall(self) -> float:
        return self.found / (self.found + self.estimate) if self.estimate else 1.0


def missed_by_learner(
    misses: Misses, labels: Ints, by_machine: Mask, bounds: Ints
) -> dict[int, Missed]:
    """`labels` has each task's final class index, and `bounds` each class's certified misses."""

    def chances(code: int) -> Floats:
        return misses.chance(code, labels)[by_machine]

    found = {}
    for code, count in misses.counts(labels, by_machine).items():
        size, most = (labels == code).sum(), (by_machine & (labels != code)).sum()
        most, rarity = min(most, bounds[code]), misses.rarity[code]
        found[code] = _missed(int(size), count, int(most), partial(chances, code), rarity)
    return found


def missed_by_option(
    misses: Misses,
    combinations: Combinations,
    labels: Ints,
    by_machine: Mask,
    bound: Callable[[Any], int],
) -> dict[Any, Missed]:
    """Where labels are learnt by parts: for each option, as if it were a class."""
    assert misses.scores.option_chance
    combinations.update()
    chosen, found = combinations.chosen(np.maximum(labels, 0)) & (labels >= 0)[:, None], {}
    scale = misses.error_per_doubt(by_machine)
    for column in np.flatnonzero(combinations.chosen(misses.seen).any(axis=0)):
        pair, has_it = combinations.options[column], chosen[:, column]
        chances = scale * misses.scores.option_chance(pair)[by_machine & ~has_it]
        count, name = Count.around(chances.sum()), option_name(pair, combinations.parts)
        size, most = int(has_it.sum()), min(len(chances), bound(name))
        is_rare = size < MISSES.rare_share * len(labels)
        found[name] = _missed(size, count, most, chances.copy, is_rare)
    return found


def missed_by_sample(draws: Draws, labels: Ints, by_machine: Mask) -> dict[int, Missed]:
    """For a strategy with no learner, from its draws alone."""
    answers, found = labels[draws.row], {}
    for code in np.unique(labels[labels >= 0]).tolist():
        outside, sampled = by_machine & (labels != code), draws.guess != code
        weight = 1 / draws.rate[sampled]
        hits = np.average(answers[sampled] == code, weights=weight) if sampled.any() else 0
        rates = gammaincinv(hits * sampled.sum() + 0.5, QUANTILES) / max(sampled.sum(), 1)
        count = Count.evenly(np.minimum(rates, 1) * outside.sum())
        size, most = int((labels == code).sum()), int(outside.sum())
        found[code] = _missed(size, count, most, partial(np.ones, most), rarity=0)
    return found


def _missed(
    found: int, count: Count, most: int, chances: Callable[[], Floats], rarity: float
) -> Missed:
    estimate = min(float(count.means @ count.probabilities), float(most))
    low, high = (_quantile(count, share, most) for share in INTERVAL)
    weak = estimate >= LEAST_TO_MENTION and found < weak_recall(rarity) * (found + estimate)
    to_find = 0
    if weak:
        totals = np.cumsum(-np.sort(-chances()))
        to_find = int(np.searchsorted(totals, SHARE_TO_FIND * totals[-1])) + 1
    return Missed(found, estimate, low, max(high, round(estimate)), weak, to_find)


def _quantile(count: Count, share: float, most: int) -> int:
    return bisect_left(range(most), share, key=lambda k: pdtr(k, count.means) @ count.probabilities)
