"""Labels from outside the run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask
from hlq_ls_plugin.labeling.audit.answers import OPEN
from hlq_ls_plugin.labeling.classes import is_label


class LabelColumn:
    """A label or none for each task. Labels keep their names, as one may become a class later."""

    def __init__(self, n: int) -> None:
        self.numbers: Ints = np.full(n, OPEN, np.int32)  # places in `labels`
        self._number_of: dict[Any, int] = {}

    @property
    def labels(self) -> list[Any]:
        return list(self._number_of)

    @property
    def given(self) -> Mask:
        return self.numbers >= 0

    def put(self, rows: Ints, labels: Sequence[Any]) -> bool:
        """Returns whether anything changed."""
        known, before = self._number_of, self.numbers[rows]
        self.numbers[rows] = [
            known.setdefault(label, len(known)) if is_label(label) else OPEN for label in labels
        ]
        return not np.array_equal(before, self.numbers[rows])

    def codes(self, classes: Sequence[Any]) -> Ints:
        """Each task's class index, or OPEN where its label is not one of the classes."""
        code_of = {label: code for code, label in enumerate(classes)}
        codes = [code_of.get(label, OPEN) for label in self._number_of]
        return np.array([*codes, OPEN], np.int32)[self.numbers]
