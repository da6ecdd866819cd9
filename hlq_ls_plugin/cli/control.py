"""Commands that stop, restart or take back a run."""

from typing import Annotated

import typer

from hlq_ls_plugin.cli import flags
from hlq_ls_plugin.cli.wording import say


def pause(project: flags.ProjectId, url: flags.Url = "", state_dir: flags.StateRoot = None) -> None:
    """Stop changing the project, until resumed."""
    with flags.state_of(url, state_dir).existing(project) as store:
        store.save(halt=store.note("halt") or "paused")
    say("Paused. Annotators get the tasks already queued, and after those, random ones.")


def resume(
    project: flags.ProjectId, url: flags.Url = "", state_dir: flags.StateRoot = None
) -> None:
    """Carry on after a pause."""
    with flags.state_of(url, state_dir).existing(project) as store:
        store.save(halt=None)
        say(
            "Resumed."
            if store.is_busy()
            else "Resumed. Start `hlq run` or `hlq serve` to carry on."
        )


def undo(
    project: flags.ProjectId,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
) -> None:
    """Remove what hlq wrote, and restore the project's settings.

    People's annotations, corrections and drafts all stay.
    """
    from hlq_ls_plugin.campaign.undo import undo as take_back

    target = flags.project_at(url, project)
    title = target.settings()["title"]
    if not yes:
        typer.confirm(
            f"Remove hlq's machine labels, predictions and tabs from {title!r}?", abort=True
        )
    with flags.state_of(url, state_dir).open(project) as store:
        undone = take_back(target, store)
    say(f"Removed {undone.removed:,} machine annotations, and restored the project's settings.")
    if undone.being_edited:
        tasks = ", ".join(map(str, undone.being_edited))
        say(f"Someone is editing the machine annotation of task {tasks}, so it stays.")
