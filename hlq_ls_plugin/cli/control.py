"""Commands that stop, restart or take back a run."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from hlq_ls_plugin.campaign.state.phases import Event, Phase
from hlq_ls_plugin.cli import flags
from hlq_ls_plugin.cli.wording import naming_commands, say

if TYPE_CHECKING:
    from hlq_ls_plugin.campaign.state.store import Store
    from hlq_ls_plugin.reporting.status import Status

COMMAND_SECONDS = 15  # for a running process to end its turn


@naming_commands
def pause(
    project: flags.ProjectId = None, url: flags.Url = "", state_dir: flags.StateRoot = None
) -> None:
    """Stop changing the project, until resumed."""
    from hlq_ls_plugin.campaign.state.records import Overrides
    from hlq_ls_plugin.campaign.state.store import Busy

    project, state = flags.chosen_project(project, url), flags.state_of(url, state_dir)
    with state.existing(project) as store:
        status = _move(store, project, Event.PAUSE)
        if status is None or status.phase is not Phase.PAUSED:
            return say(status.summary if status else "The run will pause after its present step.")
        if not status.running and "sampling" in store.get(Overrides).settings:
            from hlq_ls_plugin.campaign.act.overrides import SettingsOverride

            with suppress(Busy), store.writing(wait=COMMAND_SECONDS):
                SettingsOverride(flags.project_at(url, project), store).restart_stream()
    return say("Paused. Annotators get any tasks already queued, and after those, other ones.")


@naming_commands
def resume(
    project: flags.ProjectId = None, url: flags.Url = "", state_dir: flags.StateRoot = None
) -> None:
    """Carry on after a pause."""
    from hlq_ls_plugin.campaign.state.phases import TAKEN_BACK
    from hlq_ls_plugin.reporting.next_steps import for_notice

    project = flags.chosen_project(project, url)
    with flags.state_of(url, state_dir).existing(project) as store:
        status = _move(store, project, Event.RESUME)
    if status is None:
        say("The run will resume after its present step.")
    elif status.phase in TAKEN_BACK:
        say(status.summary)
    else:
        say("Resumed." + f" {for_notice(status, 'stalled')}" * (not status.running))


@naming_commands
def undo(
    project: flags.ProjectId = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
) -> None:
    """Remove what hlq wrote, and restore the project's settings.

    People's annotations, corrections and drafts all stay.
    """
    from hlq_ls_plugin.campaign.undo import undo as take_back

    target = flags.project_at(url, flags.chosen_project(project, url))
    title = target.settings()["title"]
    if not yes:
        typer.confirm(
            f"Remove hlq's machine labels, predictions and tabs from {title!r}?", abort=True
        )
    with flags.state_of(url, state_dir).open(target.id) as store:
        say(str(take_back(target, store)))


def _move(store: "Store", project_id: int, event: Event) -> "Status | None":
    """The status afterwards, or None if a running process has yet to take the command."""
    from hlq_ls_plugin.campaign.state.commands import Move, send
    from hlq_ls_plugin.reporting.status import load_status

    is_done = send(store, Move(event=event), wait=COMMAND_SECONDS)
    return load_status(store, project_id) if is_done else None
