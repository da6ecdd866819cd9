"""`hlq report`: a project's page as one file, which changes nothing and loads nothing."""

from collections.abc import Mapping
from typing import Any

from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.reporting.groups import group
from hlq_ls_plugin.reporting.results import Results
from hlq_ls_plugin.reporting.status import load_status
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.web.dots import dots, drawn_rows
from hlq_ls_plugin.web.overview import overview, tip
from hlq_ls_plugin.web.pictures import Pictures
from hlq_ls_plugin.web.rendering import Place, render

MAX_DOTS = 5000  # each brings a line of its task into the file
TASKS_IN_A_LIST = 12


def project_page(
    store: Store,
    project_id: int,
    browser_url: str,
    studio: Studio | None = None,
    flags: Mapping[str, object] | None = None,
) -> str:
    """With a `studio`, the listed tasks' images are fetched into the file."""
    status = load_status(store, project_id)
    results = Results.load(store, status)
    values = overview(store, status, results)
    if results:
        values |= _held_in_the_file(store, results, values, studio, browser_url)
    return render("project.html", Place(browser_url, project_id, flags or {}), **values)


def _held_in_the_file(
    store: Store, results: Results, values: dict[str, Any], studio: Studio | None, browser_url: str
) -> dict[str, Any]:
    """What a served page would ask for when it is wanted."""
    lists: dict[tuple[str, ...], dict[str, Any]] = {}

    def list_id(kind: str, *keys: str) -> str | None:
        """The page calls this for each list that it links to."""
        if (kind, *keys) not in lists:
            if (found := group(results, kind, list(keys))) is None:
                return None
            tasks = results.shown(found.rows[:TASKS_IN_A_LIST])
            lists[kind, *keys] = {"id": f"list-{len(lists)}", "group": found, "tasks": tasks}
        return lists[kind, *keys]["id"]

    rows = drawn_rows(results, MAX_DOTS)
    stored = Pictures(store, results.findings, None, browser_url)
    tips = {task.id: tip(task, stored.inline(task)) for task in results.shown(rows)}
    return {
        "list_id": list_id,
        "lists": lists,
        "picture": Pictures(store, results.findings, studio, browser_url).inline,
        "max_dots": MAX_DOTS,
        "map": dots(results, values["legend"], rows) | {"tips": tips},
    }
