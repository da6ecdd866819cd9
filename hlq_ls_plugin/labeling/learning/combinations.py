"""The classes of a run as combinations of options."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hlq_ls_plugin.arrays import Ints, Mask
from hlq_ls_plugin.labeling.audit.answers import OPEN
from hlq_ls_plugin.labeling.parts import TAGS, Pair, Parts, pairs_of

Keys = NDArray[np.uint64]


class Combinations:
    """Numbers the options, and finds or adds the class that a set of them makes.

    Each option has a random key, and a set's key is the sum of its options' keys. A change of one
    option is then one addition, and many sets can be looked up at once.
    """

    def __init__(self, parts: Parts, classes: list[Any], may_add: bool) -> None:
        """`classes` grows as people give new labels, and with `may_add` as we guess them."""
        self.parts, self.classes, self._may_add = parts, classes, may_add
        self.options: list[Pair] = []  # by column
        self.option_keys: Keys = np.empty(0, np.uint64)
        self._exclusive = set(parts.exclusive)
        self.columns: dict[Pair, int] = {}
        self._columns_of_class: list[list[int]] = []
        self._code_of_label: dict[Any, int] = {}
        self._code_of_key: dict[int, int] = {}  # OPEN where nobody could give that set
        self._rng = np.random.default_rng(0)

    @property
    def has_parts(self) -> bool:
        """Without parts of the caller's, the first label shows whether labels are sets of tags."""
        return self.parts is not TAGS or any(isinstance(c, frozenset) for c in self.classes[:1])

    @property
    def guesses_classes(self) -> bool:
        """Whether a class may be one that no person has given, or ever will."""
        return self.has_parts and self._may_add

    def update(self) -> None:
        """Take in the classes that have been added since the last call."""
        for code in range(len(self._columns_of_class), len(self.classes)):
            pairs = pairs_of(self.classes[code], self.parts)
            counts = Counter(question for question, _ in pairs)
            self._exclusive -= {question for question in counts if counts[question] > 1}
            columns = [self._column(pair) for pair in pairs]
            self._columns_of_class.append(columns)
            self._code_of_label[self.classes[code]] = code
            key = int(self.option_keys[columns].sum())
            if self._code_of_key.get(key, OPEN) == OPEN:
                self._code_of_key[key] = code

    def questions(self) -> Ints:
        """For each option, the number of its question. A tag is a question of its own."""
        numbers: dict[tuple[Any, ...], int] = {}
        names = (pair[:1] if pair[0] in self._exclusive else pair for pair in self.options)
        return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)

    def chosen(self, codes: Ints) -> Mask:
        """A row for each of the classes `codes`, which marks its options."""
        distinct, index = np.unique(codes, return_inverse=True)
        table = np.zeros((len(distinct), len(self.options)), bool)
        for row, code in zip(table, distinct.tolist(), strict=True):
            row[self._columns_of_class[code]] = True
        return table[index]

    def outnumber_options(self, codes: Ints) -> bool:
        """Whether these classes are more than their options, unlike a choice or a tree of them."""
        chosen = self.chosen(np.unique(codes[codes >= 0]))
        distinct = np.unique(self.keys(chosen[chosen.any(axis=1)]))
        return len(distinct) > chosen.any(axis=0).sum()

    def keys(self, chosen: Mask) -> Keys:
        return chosen @ self.option_keys

    def codes(self, keys: Keys) -> Ints:
        """The class for each key, or OPEN where there is none."""
        known = np.fromiter(self._code_of_key, np.uint64)
        return looked_up(keys, known, np.fromiter(self._code_of_key.values(), np.int32), OPEN)

    def add(self, chosen: Mask) -> None:
        """Make a class of each row's options, if a person could give that label."""
        if not self._may_add:
            return
        for key, row in zip(self.keys(chosen).tolist(), chosen, strict=True):
            if key not in self._code_of_key:
                label = self.parts.join(frozenset(self.options[i] for i in np.flatnonzero(row)))
                if label is not None and label not in self._code_of_label:
                    self._code_of_label[label] = len(self.classes)
                    self.classes.append(label)
                self._code_of_key[key] = self._code_of_label.get(label, OPEN)

    def _column(self, pair: Pair) -> int:
        if pair not in self.columns:
            self.columns[pair] = len(self.options)
            self.options.append(pair)
            key = self._rng.integers(2**64, size=1, dtype=np.uint64)
            self.option_keys = np.append(self.option_keys, key)
        return self.columns[pair]


def looked_up(keys: Keys, known: Keys, values: NDArray[Any], default: float) -> NDArray[Any]:
    """For each key, the entry of `values` at its place in `known`, or else `default`."""
    order = np.argsort(known)
    places = order[np.searchsorted(known[order], keys) % len(known)]
    return np.where(known[places] == keys, values[places], default)
