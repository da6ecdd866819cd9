"""The promise that a run makes."""

import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real

from hlq_ls_plugin.errors import InputError


@dataclass(frozen=True)
class Promise:
    """With probability at least 1 - delta, at most epsilon of the final labels are wrong.

    A label is wrong if it differs from a person's blind answer. With `second_opinions`, it must
    differ from a second person's too.
    """

    epsilon: float
    delta: float
    second_opinions: bool = False

    def __post_init__(self) -> None:
        if self.second_opinions not in (True, False):
            raise InputError(f"second_opinions is True or False, not {self.second_opinions!r}.")
        object.__setattr__(self, "second_opinions", bool(self.second_opinions))
        for name, value in (("epsilon", self.epsilon), ("delta", self.delta)):
            if not (isinstance(value, Real) and 0 < float(value) < 1):
                raise InputError(f"{name} must be above 0 and below 1 (5% is 0.05), not {value!r}.")
            object.__setattr__(self, name, float(value))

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
