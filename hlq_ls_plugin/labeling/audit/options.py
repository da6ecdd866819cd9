"""Which classes have the option that a recall promise names."""

from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Mask
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling.parts import TAG, TAGS, Pair, Parts, option_name, pairs_of


class PromisedOption:
    def __init__(self, name: Any, parts: Parts, classes: list[Any]) -> None:
        """`name` is a (question, option) pair, or a tag where labels are frozensets."""
        if parts is not TAGS and not (isinstance(name, tuple) and len(name) == 2):
            raise InputError(f"With parts, recall names (question, option) pairs, not {name!r}.")
        self.pair: Pair = (TAG, name) if parts is TAGS else name
        self.name = option_name(self.pair, parts)
        self._parts, self._classes = parts, classes
        self._in_class: Mask = np.empty(0, bool)

    def in_class(self) -> Mask:
        """For each class, whether its label has the option."""
        if new := self._classes[len(self._in_class) :]:
            has_it = [self.pair in pairs_of(label, self._parts) for label in new]
            self._in_class = np.append(self._in_class, has_it)
        return self._in_class
