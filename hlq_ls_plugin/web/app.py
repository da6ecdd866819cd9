"""The ML backend protocol and the pages. Every endpoint answers at once."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from hlq_ls_plugin.campaign.options import Options, from_extra_params
from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.errors import HlqError, InputError
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.reporting.status import Status, load_status
from hlq_ls_plugin.studio.backend import BACKEND_VERSION
from hlq_ls_plugin.web import report
from hlq_ls_plugin.web.guard import limited_body, require_access
from hlq_ls_plugin.web.metrics import prometheus_text
from hlq_ls_plugin.web.settings import ServeSettings
from hlq_ls_plugin.web.supervisor import Supervisor

log = logging.getLogger(__name__)


def _project_id(project: Any) -> Any:
    """Label Studio sends a project as "id.timestamp", or as an object."""
    return project.get("id") if isinstance(project, dict) else str(project).partition(".")[0]


ProjectId = Annotated[int, BeforeValidator(_project_id), Field(gt=0, lt=2**63)]


class Setup(BaseModel):
    """The body also names a server and carries a token. Both are deliberately not read."""

    project: ProjectId
    config: str | None = Field(None, alias="schema")
    extra_params: Any = None


class Predict(BaseModel):
    tasks: list[Any]


class Event(BaseModel):
    action: str
    project: ProjectId | None = None


Message = TypeVar("Message", bound=BaseModel)


def _parsed(model: type[Message]) -> Callable[[Request], Any]:
    async def parse(request: Request) -> Message:
        try:
            return model.model_validate_json(await limited_body(request))
        except ValidationError:
            # The usual reply would echo the body, and with it the token.
            raise HTTPException(400, "The body is not what Label Studio sends.") from None

    return parse


def create_app(settings: ServeSettings) -> FastAPI:
    supervisor = Supervisor(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with supervisor.running():
            yield

    async def check_access(request: Request) -> None:
        require_access(request, settings.password)

    app = FastAPI(lifespan=lifespan, openapi_url=None)

    @app.exception_handler(HlqError)
    async def explain(_: Request, error: HlqError) -> JSONResponse:
        log.warning("Refused a request: %s", error)
        return JSONResponse({"error": str(error)}, 400 if isinstance(error, InputError) else 500)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP"}

    for router in (_protocol(settings, supervisor), _pages(settings)):
        app.include_router(router, dependencies=[Depends(check_access)])
    return app


def _protocol(settings: ServeSettings, supervisor: Supervisor) -> APIRouter:
    router = APIRouter()

    @router.post("/setup")
    async def setup(body: Annotated[Setup, Depends(_parsed(Setup))]) -> dict[str, str]:
        options = Options(
            **{**settings.defaults, **from_extra_params(body.extra_params, settings.allowed)}
        )
        if body.config is not None:
            parse_form(body.config, options.controls)
        supervisor.wake(body.project)
        return {"model_version": BACKEND_VERSION}

    @router.post("/predict")
    async def predict(body: Annotated[Predict, Depends(_parsed(Predict))]) -> dict[str, Any]:
        # Always empty: a guess that annotators saw would spoil the audit.
        return {"results": [[] for _ in body.tasks]}

    @router.post("/webhook")
    async def webhook(body: Annotated[Event, Depends(_parsed(Event))]) -> dict[str, str]:
        if body.project:
            supervisor.wake(body.project, to_train=body.action == "START_TRAINING")
        return {"status": "ok"}

    @router.get("/versions")
    async def versions() -> dict[str, list[str]]:
        return {"versions": [BACKEND_VERSION]}

    return router


def _pages(settings: ServeSettings) -> APIRouter:
    router, state = APIRouter(), settings.state

    def status_of(project_id: int) -> Status:
        try:
            with state.open(project_id) as store:
                return load_status(store, project_id)
        except HlqError as error:
            return Status(project=project_id, phase=Phase.FAILED, error=str(error))

    @router.get("/", response_class=HTMLResponse)
    def index() -> str:
        return report.index_page([status_of(project) for project in state.projects()])

    @router.get("/projects/{project_id}", response_class=HTMLResponse)
    def project(project_id: int) -> str:
        if project_id not in state.projects():
            raise HTTPException(404, f"There is no run of project {project_id}.")
        with state.open(project_id) as store:
            return report.project_page(store, project_id, settings.browser_url, live=True)

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> bytes:
        return prometheus_text([status_of(project) for project in state.projects()])

    return router
