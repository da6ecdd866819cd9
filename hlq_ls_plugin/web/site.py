"""What the pages of one `hlq serve` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import HlqError, InputError
from hlq_ls_plugin.reporting.status import Status, bare_status
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.web.listing import ProjectList
from hlq_ls_plugin.web.rendering import Place, render
from hlq_ls_plugin.web.settings import ServeSettings
from hlq_ls_plugin.web.supervisor import Supervisor


class Site:
    def __init__(self, settings: ServeSettings) -> None:
        self.settings, self.state, self.studio = settings, settings.state, settings.studio()
        self.supervisor, self.projects = Supervisor(settings), ProjectList(self.studio, self.state)

    def has_run(self, project_id: int) -> bool:
        if project_id not in self.state.projects():
            return False
        with self.state.open(project_id) as store:
            return store.find(Run) is not None or store.is_driven()

    @contextmanager
    def opened(self, project_id: int) -> Iterator[tuple[Store, Status]]:
        if project_id not in self.state.projects():
            raise HTTPException(404, f"There is no run of project {project_id}.")
        with self.state.open(project_id) as store:
            status, listing = bare_status(store, project_id), self.projects.latest()
            if listed := listing.projects.get(project_id):
                status = status.but(title=listed.title)
            yield store, status.as_deleted() if project_id in listing.deleted else status

    def statuses(self) -> list[Status]:
        """Of every run. A damaged file spoils only its own."""
        found = []
        for project_id in self.state.projects():
            try:
                if self.has_run(project_id):
                    with self.opened(project_id) as (_, status):
                        found.append(status)
            except HlqError as error:
                found.append(Status(project=project_id, phase=Phase.FAILED, error=str(error)))
        return found

    def title(self, project_id: int) -> str:
        """From Label Studio, which must have the project."""
        try:
            return Project(self.studio, project_id).settings()["title"]
        except InputError:
            raise HTTPException(404, f"Label Studio has no project {project_id}.") from None

    def page(self, request: Request, name: str, code: int = 200, **values: Any) -> HTMLResponse:
        settings = self.settings
        project_id = str(request.path_params.get("project_id", ""))
        project = int(project_id) if project_id.isdecimal() else None
        place = Place(settings.browser_url, project, settings.flags, _root(request))
        return HTMLResponse(render(name, place, **values), code)

    def redirect(self, request: Request, path: str) -> RedirectResponse:
        return RedirectResponse(_root(request) + path, 303)


def _root(request: Request) -> str:
    """Links are relative, so that a proxy can serve the pages under any path."""
    return "../" * (request.url.path.count("/") - 1) or "./"
