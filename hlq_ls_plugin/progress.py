"""Progress of long steps, as events. The terminal and the pages each listen to them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import count as counter


@dataclass(frozen=True)
class Progress:
    step: int  # the same in all events of one step
    description: str
    total: int | None = None
    done: int = 0
    is_over: bool = False


Listener = Callable[[Progress], None]
_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())
_steps = counter()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Tell `listener` of every step that begins inside the block."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Announce a step that lasts as long as the block. Yields the function that advances it."""
    listeners = _listeners.get() if total != 0 else ()
    event = Progress(next(_steps), description, total)

    def advance(count: int, is_over: bool = False) -> None:
        nonlocal event
        event = replace(event, done=event.done + count, is_over=is_over)
        for listener in listeners:
            listener(event)

    advance(0)
    try:
        yield advance
    finally:
        advance(0, is_over=True)
