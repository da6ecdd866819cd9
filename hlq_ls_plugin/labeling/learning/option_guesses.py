"""From scores for each option to the likeliest combination of them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.learning.candidates import Candidates
from hlq_ls_plugin.labeling.learning.chances import likeliest, margin_at
from hlq_ls_plugin.labeling.learning.combinations import Combinations
from hlq_ls_plugin.labeling.learning.kernel import CHUNK, slices
from hlq_ls_plugin.labeling.learning.learner import Scores
from hlq_ls_plugin.labeling.learning.lifts import Lifts
from hlq_ls_plugin.labeling.learning.option_odds import OptionOdds
from hlq_ls_plugin.labeling.learning.parameters import KERNEL, PARTS
from hlq_ls_plugin.labeling.parts import Pair


@dataclass(frozen=True, kw_only=True)
class OptionScores(Scores):
    models: list[Floats]
    odds: OptionOdds


def scores_by_options(
    combinations: Combinations, models: list[Floats], labels: Ints, advice: int = 0
) -> OptionScores:
    """`models` has tables of tasks by options, in which a task's own answer is held out.

    The last `advice` of them come from advisers.
    """
    known = np.flatnonzero(labels >= 0)
    chosen, held_out = combinations.chosen(labels[known]), [scores[known] for scores in models]
    odds = OptionOdds(combinations.questions(), held_out, chosen, advice)
    everyone = slices(np.arange(len(labels)), CHUNK)
    log_odds = np.vstack([odds.log_odds([s[rows] for s in models]) for rows in everyone])
    table = _class_chances(combinations, log_odds, odds, labels)
    guess, chance = likeliest(table)
    guess[known], chance[known] = labels[known], 1
    guess[chance == 0] = _best_given(combinations, log_odds[chance == 0], labels)

    def option_chance(pair: Pair) -> Floats:
        return odds.chance(log_odds, combinations.columns[pair])

    margin = margin_at(chance)
    return OptionScores(table, guess, margin, table, option_chance, models=models, odds=odds)


def _class_chances(
    combinations: Combinations, log_odds: Floats, odds: OptionOdds, labels: Ints
) -> sparse.csr_array:
    """Tasks by classes. A task's likeliest combination becomes a class, if it is not one."""
    known = np.flatnonzero(labels >= 0)
    tested = Candidates.of(log_odds[known], odds, combinations.option_keys)
    lifts = Lifts(tested, combinations.keys(combinations.chosen(labels[known])))
    entries = [_entries(combinations, known, tested, lifts.held_out)]
    for rows in slices(np.flatnonzero(labels < 0), CHUNK):
        candidates = Candidates.of(log_odds[rows], odds, combinations.option_keys)
        chance = lifts.chance(candidates)
        likely = np.flatnonzero(chance.max(axis=1) > PARTS.chance_to_add)
        combinations.add(candidates.options(likely, chance[likely].argmax(axis=1)))
        entries.append(_entries(combinations, rows, candidates, chance))
    chance, rows, codes = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((chance, (rows, codes)), (len(labels), len(combinations.classes)))


def _entries(
    combinations: Combinations, rows: Ints, candidates: Candidates, chance: Floats
) -> tuple[Floats, Ints, Ints]:
    """The chance, task and class of each candidate that is a class and is not negligible."""
    kept = np.nonzero(chance > KERNEL.min_score)
    codes = combinations.codes(candidates.keys[kept])
    return chance[kept][codes >= 0], rows[kept[0]][codes >= 0], codes[codes >= 0]


def _best_given(combinations: Combinations, log_odds: Floats, labels: Ints) -> Ints:
    """For each row, the likeliest of the classes that people give most often."""
    given, counts = np.unique(labels[labels >= 0], return_counts=True)
    given = given[np.argsort(-counts, kind="stable")[: PARTS.fallbacks]]
    return given[(log_odds @ combinations.chosen(given).T).argmax(axis=1)]
