"""A status as lines for the terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from hlq_ls_plugin.reporting.status import Status

MAX_LISTED = 15


def say(*lines: str) -> None:
    """Print, with any control character in users' text made harmless."""
    for line in lines:
        typer.echo("".join(c if c.isprintable() else " " for c in line))


def counts(status: "Status") -> str:
    parts = [f"{status.human_labels:,} of {status.tasks:,} tasks labelled by people"]
    if status.second_opinions:
        parts.append(f"{status.second_opinions:,} of them twice")
    if status.machine_labels:
        parts.append(f"{status.machine_labels:,} by machine")
    if status.labels_to_go:
        parts.append(f"about {status.labels_to_go:,} to go")
    return ", ".join(parts) + "."


def description(status: "Status") -> Iterator[str]:
    yield f"Project {status.project}, {status.title!r}: {status.summary}"
    if (activity := status.activity).description:
        share = f": {activity.done:,} of {activity.total:,}" if activity.total else ""
        yield f"{activity.description}{share}."
    if status.error:
        yield f"Error: {status.error}"
    if status.epsilon:
        yield counts(status)
    if status.promise:
        yield status.promise
    yield from _classes(status)
    if status.agreement is not None:
        yield f"Annotators agree with each other {status.agreement:.0%} of the time."
    yield from task_lists(status)
    yield from status.warnings


def _classes(status: "Status") -> Iterator[str]:
    if status.classes:
        yield "Estimates for the machine labels:"
    for each in status.classes[:MAX_LISTED]:
        missed, found = each.missed, each.precision
        precision = (
            f"; precision {found.estimate:.0%} ({found.low:.0%} to {found.high:.0%})"
            if found
            else ""
        )
        yield (
            f"  {each.name}: about {missed.estimate:,.0f} missed "
            f"({missed.low:,} to {missed.high:,}){precision}"
        )
    if (more := len(status.classes) - MAX_LISTED) > 0:
        yield f"  `hlq report` has the other {more:,}."


def task_lists(status: "Status") -> Iterator[str]:
    for heading, ids in status.task_lists.items():
        more = f" and {len(ids) - MAX_LISTED:,} more" if len(ids) > MAX_LISTED else ""
        yield f"{heading}: task {', '.join(map(str, ids[:MAX_LISTED]))}{more}"
