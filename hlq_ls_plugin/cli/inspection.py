"""Commands that look, and change nothing in Label Studio."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hlq_ls_plugin.cli import flags
from hlq_ls_plugin.cli.wording import description, say
from hlq_ls_plugin.errors import HlqError

if TYPE_CHECKING:
    from hlq_ls_plugin.campaign.store import StateDir, Store

Offline = Annotated[
    bool, typer.Option("--offline", help="Use the stored state, without the server.")
]


@flags.with_options()
def doctor(
    project: flags.AnyProjectId = None,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
    **chosen: Any,
) -> None:
    """Check the set-up, and name the fix for what is wrong."""
    from hlq_ls_plugin.campaign.doctor import examine

    state = flags.state_of(url, state_dir)
    for check in examine(
        url, flags.api_key(), project, state.options(project, **chosen), state.root
    ):
        say(f"{'ok    ' if check.passed else 'FAILED'} {check.name}: {check.detail}")
        if not check.passed:
            raise typer.Exit(1)
    if project is None:
        say("Add --project to check a project too. `hlq run` lists them.")


def status(
    project: flags.AnyProjectId = None,
    as_json: flags.AsJson = False,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
) -> None:
    """Show how far a run is, and what it is waiting for."""
    from hlq_ls_plugin.campaign.status import load_status

    state = flags.state_of(url, state_dir)
    statuses = []
    for project_id in [project] if project else state.projects():
        with state.existing(project_id) as store:
            statuses.append(load_status(store, project_id))
    if as_json:
        records = [
            {**asdict(s), "labels_to_go": s.labels_to_go, "hours_saved": s.hours_saved}
            for s in statuses
        ]
        typer.echo(json.dumps(records[0] if project else records))
    elif statuses:
        say(*(line for found in statuses for line in description(found)))
    else:
        say(f"No run on {state.server_url} is recorded in {state.root}.")


def report(
    project: flags.ProjectId,
    output: Annotated[Path, typer.Option(help="The file to write.")] = Path("hlq-report.html"),
    offline: Offline = False,
    browser_url: flags.BrowserUrl = "",
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
) -> None:
    """Write the project's page as one HTML file."""
    from hlq_ls_plugin.studio.client import server_address
    from hlq_ls_plugin.web.report import project_page

    state = flags.state_of(url, state_dir)
    with _up_to_date(state, project, offline) as store:
        page = project_page(store, project, server_address(browser_url or url))
    try:
        output.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise HlqError(f"Cannot write {output}: {error.strerror}.") from None
    say(f"Wrote {output}.")


def export(
    project: flags.ProjectId,
    output: Annotated[Path, typer.Option(help="A .csv, .jsonl or .parquet file.")],
    offline: Offline = False,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
) -> None:
    """Write every task's label, and the certificate beside it."""
    from hlq_ls_plugin.campaign import export as exports
    from hlq_ls_plugin.campaign.status import load_status

    exports.writer_for(output)
    with _up_to_date(flags.state_of(url, state_dir), project, offline) as store:
        done = exports.export(store, load_status(store, project), output)
    say(f"Wrote {done.tasks:,} tasks to {output}, and {done.certificate_path.name} beside it.")
    if done.is_partial:
        say(f"This export is partial: {done.unlabelled:,} tasks have no label yet.")
    elif done.unlabelled:
        say(f"{done.unlabelled:,} tasks have no label. `hlq status` lists the unresolved ones.")


@contextmanager
def _up_to_date(state: "StateDir", project_id: int, offline: bool) -> Iterator["Store"]:
    """People may have corrected labels since the run ended. A running process keeps up itself."""
    from hlq_ls_plugin.campaign.campaign import Campaign
    from hlq_ls_plugin.errors import Unavailable

    with state.existing(project_id) as store:
        if not offline and store.note("classes") and not store.is_busy():
            with store.exclusive():
                try:
                    Campaign(
                        flags.project_at(state.server_url, project_id), store, state.root
                    ).observe()
                except Unavailable as error:
                    raise HlqError(f"{error} --offline uses the stored state instead.") from None
        yield store
