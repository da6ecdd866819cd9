"""Heavy work happens in other processes, so that every endpoint stays quick."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, TypeVar

from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.logs import SERVER, log_to_stderr

PROCESSES = multiprocessing.get_context("spawn")
NICENESS = 10
_SLOTS = threading.Semaphore(2)

T = TypeVar("T")


def become_child() -> None:
    log_to_stderr(SERVER)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(NICENESS)  # embedding must not slow the endpoints, or a Label Studio next to us


def in_a_process(function: Callable[..., T], *arguments: Any) -> T:
    """Call `function` in a new process, and wait for its result."""
    with _SLOTS, ProcessPoolExecutor(1, PROCESSES, initializer=become_child) as pool:
        try:
            return pool.submit(_called, function, *arguments).result()
        except BrokenExecutor:
            raise HlqError("The process for this was killed. It may have lacked memory.") from None


def _called(function: Callable[..., T], *arguments: Any) -> T:
    try:
        return function(*arguments)
    except HlqError as error:
        raise HlqError(str(error)) from None  # not every subclass can be sent to the parent


def _stop_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
