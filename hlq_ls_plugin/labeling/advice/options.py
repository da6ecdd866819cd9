"""Advice on labels with parts, which is weighed for each question and tag on its own."""

import numpy as np

from hlq_ls_plugin.arrays import Floats, Mask
from hlq_ls_plugin.labeling.advice.advisers import Adviser
from hlq_ls_plugin.labeling.learning.combinations import Combinations
from hlq_ls_plugin.labeling.parts import pairs_of


def no_opinion(combinations: Combinations, tasks: int) -> Floats:
    """Scores, for tasks by options, that favour no answer to any question."""
    questions = combinations.questions()
    even = 1 / (np.bincount(questions)[questions] + 1)
    return np.tile(even.astype(np.float32), (tasks, 1))


def options_of_labels(adviser: Adviser, combinations: Combinations) -> Mask:
    """A row for each of the adviser's labels. Options that no class has are left out."""
    labels, columns = adviser.column.labels, combinations.columns
    table = np.zeros((len(labels), len(columns)), bool)
    for number in np.unique(adviser.column.numbers[adviser.advised]):
        pairs = pairs_of(labels[number], combinations.parts)
        table[number, [columns[pair] for pair in pairs if pair in columns]] = True
    return table


def option_scores(adviser: Adviser, combinations: Combinations) -> list[Floats]:
    """Two tables of tasks by options: the advice, and the advice as far as it is sure."""
    rows, plain = np.flatnonzero(adviser.advised), no_opinion(combinations, len(adviser.scores))
    lean = options_of_labels(adviser, combinations)[adviser.column.numbers[rows]] - plain[rows]
    by_score = plain.copy()
    plain[rows] += lean
    by_score[rows] += lean * adviser.sureness[rows, None]
    return [plain, by_score]
