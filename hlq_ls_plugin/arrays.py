"""Names for the array types that cross module boundaries."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
State = Mapping[str, NDArray[Any]]  # what `numpy.savez` can store without pickles


def stored(state: State, key: str, length: int, fill: np.generic) -> NDArray[Any]:
    """A copy of an array with one value for each task. Tasks that it lacks get `fill`."""
    values = np.full(length, fill)
    if key in state:
        values[: len(state[key])] = state[key]
    return values
