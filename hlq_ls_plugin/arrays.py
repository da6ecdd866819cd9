"""Names for the array types that cross module boundaries."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
State = Mapping[str, NDArray[Any]]  # what `numpy.savez` can store without pickles


def padded(values: NDArray[Any], length: int, fill: float) -> NDArray[Any]:
    """A copy of `values`, grown to `length` for the tasks added since it was stored."""
    return np.concatenate([values, np.full(length - len(values), fill, values.dtype)])
