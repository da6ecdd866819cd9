"""Threads for many small matrix jobs."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the libraries are listed)
from threadpoolctl import ThreadpoolController

T = TypeVar("T")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def job_threads() -> Iterator[Callable[[Callable[[Any], T], Iterable[Any]], Iterable[T]]]:
    """A `map` over as many threads as BLAS may use, with BLAS itself held to one.

    NumPy and SciPy each bring a BLAS, whose threads otherwise fight for the cores.
    """
    threads = max((library["num_threads"] for library in _blas().info()), default=1)
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        yield pool.map if threads > 1 else map
