"""Progress bars on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from hlq_ls_plugin.progress import Progress, listening

WORTH_A_LINE = 1000  # items; without a terminal, shorter steps pass in silence


@contextmanager
def showing_progress() -> Iterator[None]:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    display = bars.Progress(console=console, transient=True)
    shown: dict[int, bars.TaskID] = {}

    def draw(event: Progress) -> None:
        if event.is_over:
            display.remove_task(shown.pop(event.step))
            if not shown:
                display.stop()
        elif event.step in shown:
            display.update(shown[event.step], completed=event.done)
        else:
            shown[event.step] = display.add_task(event.description, total=event.total)
            display.start()

    def print_line(event: Progress) -> None:
        if event.done == 0 and not event.is_over and (event.total or 0) >= WORTH_A_LINE:
            console.print(f"{event.description}: {event.total:,}")

    with listening(draw if console.is_terminal else print_line):
        yield
