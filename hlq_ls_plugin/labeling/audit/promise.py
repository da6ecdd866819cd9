"""The promise that a run makes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Real
from typing import Any

from hlq_ls_plugin.errors import InputError


@dataclass(frozen=True)
class Promise:
    """With probability at least 1 - delta, at most epsilon of the final labels are wrong.

    A label is wrong if it differs from a person's blind answer. With `second_opinions`, it must
    differ from a second person's too. At the same time, each class in `recall` has at least that
    share of its tasks labelled as it.
    """

    epsilon: float
    delta: float
    second_opinions: bool = False
    recall: Mapping[Any, float] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if self.second_opinions not in (True, False):
            raise InputError(f"second_opinions is True or False, not {self.second_opinions!r}.")
        object.__setattr__(self, "second_opinions", bool(self.second_opinions))
        for name, value in (("epsilon", self.epsilon), ("delta", self.delta)):
            object.__setattr__(self, name, _share(name, value, "5% is 0.05"))
        if not isinstance(self.recall, Mapping):
            raise InputError(
                f'recall gives a share for each class, as in {{"spam": 0.9}}, not {self.recall!r}.'
            )
        recall = {
            label: _share(f"The recall of {label!r}", target, "90% is 0.9")
            for label, target in self.recall.items()
        }
        object.__setattr__(self, "recall", recall)

    @property
    def people(self) -> int:
        """How many people must disagree with a label for it to be wrong."""
        return 2 if self.second_opinions else 1

    def allowance(self, labels: int) -> int:
        """The number of wrong labels that the promise allows."""
        return math.floor(Fraction(str(self.epsilon)) * labels)  # in floats, 0.29 * 100 < 29

    def labels_to_allow(self, errors: int) -> int:
        """The fewest labels whose allowance reaches `errors`."""
        return math.ceil(errors / Fraction(str(self.epsilon)))


def _share(name: str, value: Any, example: str) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{name} must be above 0 and below 1 ({example}), not {value!r}.")
    return float(value)
