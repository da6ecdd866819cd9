"""Commands that look, and change nothing in Label Studio."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hlq_ls_plugin.cli import flags
from hlq_ls_plugin.cli.wording import description, naming_commands, needed_flags, say, task_lists
from hlq_ls_plugin.errors import HlqError

if TYPE_CHECKING:
    from hlq_ls_plugin.campaign.state.folder import StateDir
    from hlq_ls_plugin.campaign.state.store import Store

log = logging.getLogger(__name__)

Offline = Annotated[
    bool, typer.Option("--offline", help="Use the stored state, without the server.")
]


@naming_commands
@flags.with_options()
def doctor(
    project: flags.ProjectId = None,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
    **chosen: Any,
) -> None:
    """Check the set-up, and name the fix for what is wrong."""
    from hlq_ls_plugin.campaign.doctor import examine

    state, project = flags.state_of(url, state_dir), flags.named_project(project, url)
    for check in examine(
        url, flags.api_key(), project, state.options(project, **chosen), state.root
    ):
        say(f"{'ok    ' if check.passed else 'FAILED'} {check.name}: {check.detail}")
        if not check.passed:
            raise typer.Exit(1)
    if project is None:
        say("Add --project to check a project too. `hlq run` lists them.")


@naming_commands
def status(
    project: flags.ProjectId = None,
    as_json: flags.AsJson = False,
    offline: Offline = False,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
) -> None:
    """Show how far a run is, and what it is waiting for."""
    from hlq_ls_plugin.reporting.status import load_status

    state, project = flags.state_of(url, state_dir), flags.named_project(project, url)
    statuses = []
    for project_id in [project] if project else state.projects():
        with state.existing(project_id) as store:
            is_deleted = not offline and not _notice_late_work(state, project_id, store)
            found = load_status(store, project_id)
            statuses.append(found.as_deleted() if is_deleted else found)
    if as_json:
        records = [found.for_scripts() for found in statuses]
        typer.echo(json.dumps(records[0] if project else records))
    elif statuses:
        for found in statuses:
            say(*description(found), project=found.project)
    else:
        say(f"No run on {state.server_url} is recorded in {state.root}.")


@naming_commands
def report(
    project: flags.ProjectId = None,
    output: Annotated[Path, typer.Option(help="The file to write.")] = Path("hlq-report.html"),
    offline: Offline = False,
    browser_url: flags.BrowserUrl = "",
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
) -> None:
    """Write the project's page as one HTML file."""
    from hlq_ls_plugin.studio.client import Studio, server_address
    from hlq_ls_plugin.web.report import project_page

    state, project = flags.state_of(url, state_dir), flags.chosen_project(project, url)
    with _up_to_date(state, project, offline) as store:
        studio = None if offline or not flags.api_key() else Studio(url, flags.api_key())
        links = server_address(browser_url or url)
        page = project_page(store, project, links, studio, needed_flags())
    try:
        output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise HlqError(f"Cannot write {output}: {error.strerror}.") from None
    say(f"Wrote {output}.")


@naming_commands
def export(
    output: Annotated[Path, typer.Option(help="A .csv, .jsonl or .parquet file.")],
    project: flags.ProjectId = None,
    offline: Offline = False,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
) -> None:
    """Write every task's label, and the certificate beside it."""
    from hlq_ls_plugin.reporting import export as exports
    from hlq_ls_plugin.reporting.status import load_status, tasks
    from hlq_ls_plugin.reporting.table_files import writer_for

    writer_for(output)
    project = flags.chosen_project(project, url)
    with _up_to_date(flags.state_of(url, state_dir), project, offline) as store:
        found = load_status(store, project)
        done = exports.export(store, found, output)
    say(f"Wrote {tasks(done.tasks)} to {output}, and {done.certificate_path.name} beside it.")
    if done.is_partial:
        say(f"This export is partial: it has no label yet for {tasks(done.unlabelled)}.")
    elif done.unlabelled:
        say(f"It has no label for {tasks(done.unlabelled)}.")
    say(found.summary, *task_lists(found))


@contextmanager
def _up_to_date(state: "StateDir", project_id: int, offline: bool) -> Iterator["Store"]:
    """People may have corrected labels since the run ended."""
    from hlq_ls_plugin.errors import Unavailable

    with state.existing(project_id) as store:
        try:
            if not offline:
                _catch_up(state, project_id, store)
        except Unavailable as error:
            raise HlqError(f"{error} --offline uses the stored state instead.") from None
        yield store


def _notice_late_work(state: "StateDir", project_id: int, store: "Store") -> bool:
    """What an ended run says about Label Studio's export may since have become untrue.

    False if the project turns out to be deleted.
    """
    from hlq_ls_plugin.campaign.observe.cache import TaskCache
    from hlq_ls_plugin.campaign.state.phases import ENDED, Phase
    from hlq_ls_plugin.campaign.state.records import Run
    from hlq_ls_plugin.reporting.catching_up import is_deleted

    if (phase := store.get(Run).phase) not in {*ENDED, Phase.FAILED} or store.is_driven():
        return True
    try:
        if is_deleted(project := flags.project_at(state.server_url, project_id)):
            return False
        if phase in ENDED and not TaskCache(project, store, None).is_current():
            _catch_up(state, project_id, store)
    except HlqError as error:
        log.warning("Project %d is shown as hlq last saw it. %s", project_id, error)
    return True


def _catch_up(state: "StateDir", project_id: int, store: "Store") -> None:
    from hlq_ls_plugin.reporting.catching_up import catch_up, is_behind

    if is_behind(store):
        catch_up(flags.project_at(state.server_url, project_id), store, state.root)
