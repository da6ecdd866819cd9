"""What a strategy needs from a learner: a score for each task and class."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.learning.parameters import KERNEL
from hlq_ls_plugin.labeling.parts import Pair

CLASS_BLOCK = 32  # classes whose scores are dense at a time


@dataclass(frozen=True)
class Scores:
    """Scores are near 1 for a clear case of a class, and near 0 for a clear case of another."""

    table: sparse.csr_array  # tasks by classes, without the negligible scores
    guess: Ints  # the best class
    margin: Floats  # its score less the runner-up's
    held_out: sparse.csr_array | None = None  # as `table`, but blind to each task's own label
    # Each task's chance of having an option, where classes were learnt by their parts.
    option_chance: Callable[[Pair], Floats] | None = None

    @classmethod
    def from_blocks(cls, blocks: Iterable[Floats], default: Ints) -> "Scores":
        """Join dense blocks of consecutive classes, holding only one of them at a time.

        A task with no positive score is guessed to be its `default`.
        """
        everyone, guess = np.arange(len(default)), default.astype(np.int32)
        best, second = np.zeros((2, len(default)), np.float32)
        tables, first = [], 0
        for block in blocks:
            tables.append(without_negligible(block, np.arange(block.shape[1]), block.shape[1]))
            winner = block.argmax(axis=1)
            top = block[everyone, winner]
            block[everyone, winner] = 0
            runner_up = block[everyone, block.argmax(axis=1)]  # quicker than max on short rows
            block[everyone, winner] = top
            second = np.maximum.reduce([second, np.minimum(best, top), runner_up])
            guess = np.where(top > best, first + winner, guess).astype(np.int32)
            best, first = np.maximum(best, top), first + block.shape[1]
        return cls(sparse.hstack(tables, format="csr"), guess, best - second)

    def of(self, rows: Ints, classes: Ints) -> Floats:
        """The score of one class for each of `rows`."""
        entries = self.table[rows].tocoo()
        is_wanted = entries.col == classes[entries.row]
        return np.bincount(entries.row, entries.data * is_wanted, len(rows)).astype(float)


class Learner(Protocol):
    def scores(self, labels: Ints, held_out: bool = False) -> Scores:
        """Learn from `labels`: a class index for each answered task, and negative elsewhere.

        `held_out` asks for `Scores.held_out` too, which takes longer.
        """


def without_negligible(scores: Floats, columns: Ints, classes: int) -> sparse.csr_array:
    """Dense scores for the classes `columns`, as a sparse table of all `classes`."""
    kept = scores > KERNEL.min_score
    places = np.flatnonzero(kept)
    starts = np.append(0, np.cumsum(kept.sum(axis=1)))
    entries = (scores.ravel()[places], columns[places % len(columns)], starts)
    return sparse.csr_array(entries, shape=(len(scores), classes))


def dense_blocks(scores: sparse.csr_array) -> Iterator[tuple[int, Floats]]:
    """Blocks of consecutive classes, each with the index of its first."""
    for first in range(0, scores.shape[1], CLASS_BLOCK):
        yield first, scores[:, first : first + CLASS_BLOCK].toarray()


def placed(scores: sparse.csr_array, places: Ints, length: int) -> sparse.csr_array:
    """A table of `length` rows, with those of `scores` at `places`."""
    entries = scores.tocoo()
    return sparse.csr_array(
        (entries.data, (places[entries.row], entries.col)), shape=(length, scores.shape[1])
    )
