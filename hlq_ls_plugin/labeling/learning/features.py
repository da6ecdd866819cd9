"""What the learner sees of the tasks."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.labeling.learning.combinations import Combinations
from hlq_ls_plugin.labeling.learning.geometry import normalised, side_by_side
from hlq_ls_plugin.labeling.learning.kernel_learner import KernelLearner
from hlq_ls_plugin.labeling.learning.learner import Learner
from hlq_ls_plugin.labeling.learning.parts_learner import PartsLearner
from hlq_ls_plugin.labeling.learning.words import Words
from hlq_ls_plugin.trees import Tree


class TaskFeatures:
    def __init__(self, tree: Tree, texts: Sequence[str] | None, classes: list[Any]) -> None:
        self._tree, self._texts, self._classes = tree, texts, classes
        self._added: list[Floats] = []

    def add(self, vectors: Floats) -> None:
        self._added.append(normalised(vectors))

    @property
    def points(self) -> Floats:
        return side_by_side(self._tree.points, self._added)

    @cached_property
    def words(self) -> Words | None:
        return Words(self._texts, self._classes) if self._texts else None

    def learner(self, combinations: Combinations | None, needs_options: bool) -> Learner:
        """`combinations` is None where labels have no parts."""
        if combinations is None:
            return KernelLearner(self._tree, self.words, self._added)
        return PartsLearner(self._tree, self.words, combinations, needs_options, self._added)
