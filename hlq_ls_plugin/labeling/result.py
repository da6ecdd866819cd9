"""The labels of a run."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from hlq_ls_plugin.arrays import Floats, Mask
from hlq_ls_plugin.labeling.audit.certificate import Certificate
from hlq_ls_plugin.labeling.missed import Missed


@dataclass(frozen=True)
class Result:
    """One entry for each row. `labels` has None where there is no human or certified label."""

    labels: NDArray[Any]
    by_human: Mask
    by_machine: Mask
    unresolved: Mask
    confidence: Floats  # an estimate, for machine labels only; NaN elsewhere
    certificate: Certificate | None  # None until there is something to certify
    missed: dict[Any, Missed]  # estimates for each class that people gave; empty until then
