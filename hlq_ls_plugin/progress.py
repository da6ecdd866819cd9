"""Progress of long steps, on the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar while the block runs. Yields the function that advances it."""
    columns = (*Progress.get_default_columns(), *([MofNCompleteColumn()] if total else []))
    if not console.is_terminal and (total or 0) >= 1000:
        console.print(f"{description}: {total:,}")
    hidden = not console.is_terminal or total == 0
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task(description, total=total)
        yield lambda count: bar.advance(task, count)
