"""The pages that only read."""

import json
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response

from hlq_ls_plugin.campaign.state.page_job import PageJob
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.reporting.groups import group
from hlq_ls_plugin.reporting.outcome import SOURCES
from hlq_ls_plugin.reporting.results import Results, ShownTask
from hlq_ls_plugin.web.dots import Legend, dots, drawn_rows
from hlq_ls_plugin.web.metrics import prometheus_text
from hlq_ls_plugin.web.overview import overview, tip
from hlq_ls_plugin.web.pictures import Pictures
from hlq_ls_plugin.web.site import Site

LISTING_SECONDS = 0.15  # for Label Studio's answer; if it takes longer, the next update has it
MAX_DOTS = 30_000
TASKS_ON_A_PAGE = 50
DECODING = threading.Semaphore(4)  # a large image takes much memory

Id = Annotated[int, Path(gt=0, lt=2**63)]


def pages(site: Site) -> APIRouter:
    router = APIRouter()

    @contextmanager
    def results_of(project_id: int) -> Iterator[tuple[Store, Results]]:
        with site.opened(project_id) as (store, status):
            if (results := Results.load(store, status)) is None:
                raise HTTPException(404, f"The run of project {project_id} has no tasks to show.")
            yield store, results

    def pictures_of(store: Store, results: Results) -> Pictures:
        return Pictures(store, results.findings, site.studio, site.settings.browser_url)

    def linked(store: Store, results: Results, prefix: str) -> Callable[[ShownTask], str | None]:
        pictures = pictures_of(store, results)
        return lambda task: f"{prefix}{task.id}/image" if pictures.has(task) else None

    @router.get("/")
    def index(request: Request) -> Response:
        listing, statuses = site.projects.latest(LISTING_SECONDS), site.statuses()
        return site.page(request, "index.html", listing=listing, statuses=statuses)

    @router.get("/projects/{project_id}")
    def project(request: Request, project_id: Id) -> Response:
        if not site.has_run(project_id):
            site.title(project_id)
            return site.redirect(request, f"projects/{project_id}/start")
        with site.opened(project_id) as (store, status):
            results = Results.load(store, status)
            return site.page(
                request,
                "project.html",
                **overview(store, status, results),
                picture=results and linked(store, results, f"{project_id}/tasks/"),
                max_dots=MAX_DOTS,
                page_job=store.get(PageJob),
                has_model=store.get(Run).backend_title is not None,
                studio_error=site.projects.latest().error,
            )

    @router.get("/projects/{project_id}/tasks")
    def tasks(
        request: Request,
        project_id: Id,
        of: str = "machine",
        key: Annotated[list[str] | None, Query()] = None,
        source: str = "",
        page: Annotated[int, Query(ge=1)] = 1,
    ) -> Response:
        with results_of(project_id) as (store, results):
            if (found := group(results, of, key or [])) is None:
                raise HTTPException(404, "This list of tasks does not exist, or no longer does.")
            sources = results.outcome.source[found.rows]
            by_source = {name: found.rows[sources == code] for code, name in enumerate(SOURCES)}
            rows = by_source.get(source, found.rows)
            page = min(page, last := max(math.ceil(len(rows) / TASKS_ON_A_PAGE), 1))
            return site.page(
                request,
                "tasks.html",
                status=results.status,
                group=found,
                query={"of": of, "key": key or []},
                source=source if source in by_source else "",
                counts={name: len(rows) for name, rows in by_source.items() if len(rows)},
                tasks=results.shown(rows[(page - 1) * TASKS_ON_A_PAGE :][:TASKS_ON_A_PAGE]),
                page=page,
                last=last,
                picture=linked(store, results, "tasks/"),
            )

    @router.get("/projects/{project_id}/map")
    def map_data(project_id: Id) -> Response:
        with results_of(project_id) as (_, results):
            return _json(dots(results, Legend.of(results), drawn_rows(results, MAX_DOTS)))

    @router.get("/projects/{project_id}/tasks/{task_id}/tip")
    def task_tip(project_id: Id, task_id: Id) -> Response:
        with results_of(project_id) as (store, results):
            task = _task(results, task_id)
            return _json(tip(task, linked(store, results, f"{project_id}/tasks/")(task)))

    @router.get("/projects/{project_id}/tasks/{task_id}/image")
    def task_image(project_id: Id, task_id: Id) -> Response:
        with results_of(project_id) as (store, results), DECODING:
            if (jpeg := pictures_of(store, results).jpeg(_task(results, task_id))) is None:
                raise HTTPException(404, f"There is no picture of task {task_id}.")
        return Response(jpeg, 200, {"Cache-Control": "private, max-age=600"}, "image/jpeg")

    @router.get("/metrics")
    def metrics() -> Response:
        return Response(prometheus_text(site.statuses()), media_type="text/plain")

    return router


def _task(results: Results, task_id: int) -> ShownTask:
    for task in results.shown(results.rows_of([task_id])):
        return task
    raise HTTPException(404, f"The project has no task {task_id}.")


def _json(value: Any) -> Response:
    """Escaped to ASCII, since tasks can hold text that UTF-8 cannot."""
    return Response(json.dumps(value, separators=(",", ":")), media_type="application/json")
