"""Commands that drive projects."""

from pathlib import Path
from typing import Annotated, Any

import typer

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.cli import flags
from hlq_ls_plugin.cli.following import drive
from hlq_ls_plugin.cli.wording import naming_commands, needed_flags, say
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.logs import SERVER, log_to_stderr


@naming_commands
@flags.with_options()
def run(
    project: flags.ProjectId = None,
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
    from hlq_ls_plugin.campaign.preflight import plan
    from hlq_ls_plugin.campaign.state.commands import ChangeSettings, Move, send
    from hlq_ls_plugin.campaign.state.phases import Event

    if (project := flags.named_project(project, url)) is None:
        return _list_projects(url)
    state, target = flags.state_of(url, state_dir), flags.project_at(url, project)
    if file := chosen.get("embeddings_file"):
        chosen["embeddings_file"] = str(Path(file).resolve())
    say(*plan(target, state.options(project, **chosen), state.root))
    if dry_run:
        return None
    with state.open(project) as store, store.driving():
        send(store, ChangeSettings(values=chosen))
        send(store, Move(event=Event.START))
        return drive(target, store, state.root)


@naming_commands
def apply(
    project: flags.ProjectId = None, url: flags.Url = "", state_dir: flags.StateRoot = None
) -> None:
    """Turn the predictions that are there now into annotations."""
    from hlq_ls_plugin.campaign.state.commands import Approve, send
    from hlq_ls_plugin.campaign.state.phases import TAKEN_BACK
    from hlq_ls_plugin.reporting.status import load_status

    project, state = flags.chosen_project(project, url), flags.state_of(url, state_dir)
    with state.existing(project) as store:
        status = load_status(store, project)
        if not status.certificate or status.phase in TAKEN_BACK:
            raise InputError("There are no certified labels to apply. See `hlq status`.")
        if not status.can_apply:
            raise InputError(status.notices["form"])
        send(store, Approve())
        if store.is_driven():
            return say("The running hlq process will now write the annotations.")
        with store.driving():
            return drive(flags.project_at(url, project), store, state.root)


@naming_commands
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
        typer.Option(envvar="HLQ_ALLOW", help="A model, file or address that a lead may name."),
    ] = None,
    browser_url: flags.BrowserUrl = "",
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
    **chosen: Any,
) -> None:
    """Serve the dashboard, and be the ML backend for any number of projects.

    Start a run from its page, or connect hlq under a project's Settings, Model.
    The labelling flags are defaults, which the page and the model's extra params override.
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
    app = create_app(
        ServeSettings(state, key, password or None, chosen, allow or [], links, needed_flags())
    )
    say(f"Serving {state.server_url}. Open http://{host}:{port} to start or follow a run.")
    log_to_stderr(SERVER)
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
    say(*(f"{p.id:>6}  {p.title} ({p.tasks:,} tasks)" for p in projects))
    say("Choose one with `hlq run --project NUMBER`." if projects else "There are no projects yet.")
