"""Lines for the terminal."""

import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import wraps
from typing import TYPE_CHECKING, Any

import typer

from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.hints import with_flags

if TYPE_CHECKING:
    from hlq_ls_plugin.reporting.status import Status

MAX_LISTED = 15
VARIABLES = {
    "--project": "HLQ_PROJECT",
    "--url": "LABEL_STUDIO_URL",
    "--state-dir": "HLQ_STATE_DIR",
}

_given: ContextVar[dict[str, Any]] = ContextVar("given")  # to the command that is running


def naming_commands(command: Callable[..., None]) -> Callable[..., None]:
    """Whatever `command` says or raises, the commands in it get the flags that it was given."""

    @wraps(command)
    def with_completed_messages(**values: Any) -> None:
        token = _given.set(values)
        try:
            command(**values)
        except HlqError as error:
            error.args = (with_flags(str(error), needed_flags()),)
            raise
        finally:
            _given.reset(token)

    return with_completed_messages


def needed_flags(**overrides: Any) -> dict[str, object]:
    """Those that another command must repeat, as the environment does not supply them."""
    given, needed = _given.get({}) | overrides, {}
    for flag, variable in VARIABLES.items():
        value, inherited = given.get(flag[2:].replace("-", "_")), os.environ.get(variable, "")
        if value and str(value).rstrip("/") != inherited.rstrip("/"):
            needed[flag] = value
    return needed


def say(*lines: str, **overrides: Any) -> None:
    """Print, with any control character in users' text made harmless."""
    for line in lines:
        complete = with_flags(line, needed_flags(**overrides))
        typer.echo("".join(c if c.isprintable() else " " for c in complete))


def counts(status: "Status") -> str:
    parts = [f"{status.human_labels:,} of {status.tasks:,} tasks labelled by people"]
    if status.second_opinions:
        parts.append(f"{status.second_opinions:,} of them twice")
    if status.machine_labels:
        parts.append(f"{status.machine_labels:,} by machine")
    if status.labels_to_go:
        spread = " ({:,} to {:,})".format(*status.range_to_go) if status.range_to_go else ""
        parts.append(f"about {status.labels_to_go:,} to go{spread}")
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
    yield from map(str, status.advisers)
    if status.llm:
        yield str(status.llm)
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
