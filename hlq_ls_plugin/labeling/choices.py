"""The labels that people may give, and which new ones may join them."""

from collections.abc import Iterable
from typing import Any

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import checks
from hlq_ls_plugin.labeling.audit.options import PromisedOption
from hlq_ls_plugin.labeling.classes import is_hashable, is_label
from hlq_ls_plugin.labeling.learning.combinations import Combinations
from hlq_ls_plugin.labeling.parts import TAGS, Parts, pairs_of


class Choices:
    """`classes` grows in place. If the choices `are_free`, any label could be given all along."""

    def __init__(
        self, classes: list[Any], are_free: bool, parts: Parts | None, promised: Iterable[Any]
    ) -> None:
        self.classes, self.are_free = classes, are_free
        self._parts = checks.checked_parts(parts)
        self.may_have_parts = parts is not None or are_free
        self._promised_options = [name for name in promised if name not in classes]
        self.check(classes)

    def combinations(self) -> Combinations:
        return Combinations(self._parts, self.classes, self.are_free)

    def promised_options(self) -> list[PromisedOption]:
        return [PromisedOption(name, self._parts, self.classes) for name in self._promised_options]

    def check(self, classes: list[Any]) -> None:
        """Whether they can be taken apart, and can have what `recall` names."""
        if self._parts is not TAGS:
            for label in classes:
                pairs_of(label, self._parts)
        elif not (self.may_have_parts and all(isinstance(label, frozenset) for label in classes)):
            checks.check_promised_classes(self._promised_options, self.classes)

    def new(self, labels: Iterable[Any]) -> list[Any]:
        """Those of the labels that are not classes yet."""
        if isinstance(labels, str):
            raise InputError(f"Pass a list of labels, not the single string {labels!r}.")
        labels, known = list(labels), set(self.classes)
        distinct = dict.fromkeys(labels) if all(map(is_hashable, labels)) else labels
        new = [label for label in distinct if not is_hashable(label) or label not in known]
        return checks.checked_classes(new) if new else []

    def new_from_outside(self, labels: Iterable[Any]) -> list[Any]:
        """Those of an adviser's, or an earlier project's, labels that may become classes."""
        new = self.new(filter(is_label, labels)) if self.are_free else []
        self.check(new)
        return new
