"""Commands that drive projects."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.cli import flags
from hlq_ls_plugin.cli.wording import counts, description, say
from hlq_ls_plugin.errors import InputError

if TYPE_CHECKING:
    from hlq_ls_plugin.campaign.status import Status

EXIT_UNFINISHED = 3
REPORT_SECONDS = 10


@flags.with_options()
def run(
    project: flags.AnyProjectId = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and stop.")
    ] = False,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
    **chosen: Any,
) -> None:
    """Drive one project until it is labelled.

    Stop it at any time: the same command carries on, with the settings it had.
    With no --project, lists the projects.
    """
    from hlq_ls_plugin.campaign.intentions import intentions
    from hlq_ls_plugin.campaign.loop import turns

    if project is None:
        return _list_projects(url)
    state, target = flags.state_of(url, state_dir), flags.project_at(url, project)
    if file := chosen.get("embeddings_file"):
        chosen["embeddings_file"] = str(Path(file).resolve())
    say(*intentions(target.settings(), state.options(project, **chosen)))
    if dry_run:
        return None
    with state.open(project) as store, store.exclusive():
        store.change_options(**chosen)
        if store.note("halt") == "undone":
            store.save(halt=None)
        return _follow(turns(target, store, state.root))


def apply(project: flags.ProjectId, url: flags.Url = "", state_dir: flags.StateRoot = None) -> None:
    """Turn reviewed predictions into annotations."""
    from hlq_ls_plugin.forms.config import parse_form

    with flags.state_of(url, state_dir).existing(project) as store:
        if not store.note("certificate"):
            raise InputError("There are no certified labels to apply yet. See `hlq status`.")
        if controls := parse_form(store.note("config"), store.options().control).also_needed:
            raise InputError(
                f"These tasks also need {', '.join(controls)}, so people must finish them."
            )
        store.change_options(write="annotations")
        if store.is_busy():
            return say("The running hlq process will now write the annotations.")
    return run(project=project, url=url, state_dir=state_dir)


@flags.with_options()
def serve(
    host: Annotated[
        str, typer.Option(envvar="HLQ_HOST", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="HLQ_PORT", min=1, max=65535, help="The port.")
    ] = 9090,
    password: Annotated[
        str | None, typer.Option(envvar="HLQ_PASSWORD", help="Required unless on loopback.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            envvar="HLQ_ALLOW", help="A model, file or address that extra params may name."
        ),
    ] = None,
    browser_url: flags.BrowserUrl = "",
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
    **chosen: Any,
) -> None:
    """Be the ML backend for any number of projects.

    Connect it under a project's Settings, Model. The labelling flags are defaults,
    which the model's extra params override.
    """
    import uvicorn

    from hlq_ls_plugin.studio.client import checked_key, server_address
    from hlq_ls_plugin.web.app import create_app
    from hlq_ls_plugin.web.guard import is_loopback
    from hlq_ls_plugin.web.settings import ServeSettings

    if not password and not is_loopback(host):
        raise InputError(f"Listening on {host} needs a password. Set HLQ_PASSWORD.")
    if password and not password.isascii():
        raise InputError(
            "The password must be ASCII: browsers and servers encode the rest differently."
        )
    Options(**chosen)
    state, key = flags.state_of(url, state_dir), checked_key(flags.api_key())
    links = server_address(browser_url or url)
    app = create_app(ServeSettings(state, key, password or None, chosen, allow or [], links))
    say(f"Serving {state.server_url} at http://{host}:{port}. Connect it under Settings, Model.")
    uvicorn.run(app, host=host, port=port, log_level="warning")


def demo(
    by_hand: Annotated[bool, typer.Option("--by-hand", help="Do the labelling yourself.")] = False,
) -> None:
    """Watch a whole run on a throwaway Label Studio."""
    from hlq_ls_plugin.demo.show import run_demo

    run_demo(by_hand)


def _list_projects(url: str) -> None:
    from hlq_ls_plugin.studio.client import Studio
    from hlq_ls_plugin.studio.project import list_projects

    projects = list_projects(Studio(url, flags.api_key()))
    say(*(f"{p['id']:>6}  {p['title']} ({p['task_number']:,} tasks)" for p in projects))
    say("Choose one with: hlq run --project NUMBER" if projects else "There are no projects yet.")


def _follow(statuses: Iterable["Status"]) -> None:
    """Print what is new in each status, until the run ends."""
    from hlq_ls_plugin.campaign.status import ENDED

    last, last_counts, counted_at = "", "", 0.0
    warned: set[str] = set()
    was_ended = False
    for status in statuses:
        if status.phase in ENDED and not was_ended:
            was_ended = True  # one more turn takes in what people did during the last write
            continue
        if was_ended := status.phase in ENDED:
            say(*description(status))
            raise typer.Exit(EXIT_UNFINISHED if status.phase == "budget" else 0)
        headline = status.error or status.summary
        if headline != last:
            say(last := headline)
        if (
            status.tasks
            and counts(status) != last_counts
            and time.monotonic() - counted_at > REPORT_SECONDS
        ):
            say(last_counts := counts(status))
            counted_at = time.monotonic()
        # A notice's figures move with every answer, and its first words do not.
        say(*(notice for notice in status.notices if notice[:15] not in warned))
        warned |= {notice[:15] for notice in status.notices}
    say("The run was undone.")
    raise typer.Exit(EXIT_UNFINISHED)
