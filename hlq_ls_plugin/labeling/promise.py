"""The promise that a run makes, and the certificate that shows it was kept."""

import math
from dataclasses import asdict, dataclass
from fractions import Fraction
from numbers import Real
from typing import Any

from hlq_ls_plugin.errors import InputError


@dataclass(frozen=True)
class Promise:
    """With probability at least 1 - delta, at most epsilon of the final labels are wrong."""

    epsilon: float
    delta: float

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not (isinstance(value, Real) and 0 < float(value) < 1):
                raise InputError(f"{name} must be above 0 and below 1 (5% is 0.05), not {value!r}.")
            object.__setattr__(self, name, float(value))

    def allowance(self, tasks: int) -> int:
        """The number of wrong labels that the promise allows."""
        return math.floor(Fraction(str(self.epsilon)) * tasks)  # 0.29 * 100 is 28.99... in floats


@dataclass(frozen=True)
class Certificate:
    """With probability at least 1 - `delta`, at most `max_errors` machine labels are wrong.

    `max_errors` is at most `allowance`, which is `epsilon * n` rounded down. `evidence` holds
    the audit's numbers; docs/how-it-works.md shows how to recompute `max_errors` from them.
    """

    strategy: str
    epsilon: float
    delta: float
    n: int
    allowance: int
    max_errors: int
    human_labels: int
    machine_labels: int
    evidence: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        """The certificate as values that `json.dumps` accepts."""
        return asdict(self)

    def __repr__(self) -> str:
        return (
            f"With {100 * (1 - self.delta):g}% confidence, at most {self.max_errors:,} of the "
            f"{self.n:,} labels ({self.max_errors / max(self.n, 1):.1%}) differ from what "
            "people would have chosen."
        )
