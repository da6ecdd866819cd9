"""The ML backend protocol, whose endpoints answer at once, joined with the pages."""

import gc
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, Field, ValidationError
from starlette.exceptions import HTTPException

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.errors import HlqError, InputError
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.studio.backend import BACKEND_VERSION
from hlq_ls_plugin.web.actions import actions
from hlq_ls_plugin.web.guard import SafetyHeaders, limited_body, require_access
from hlq_ls_plugin.web.pages import pages
from hlq_ls_plugin.web.settings import ServeSettings
from hlq_ls_plugin.web.site import Site
from hlq_ls_plugin.web.starting import starting
from hlq_ls_plugin.web.supervisor import Supervisor

PROTOCOL_PATHS = ("/setup", "/predict", "/webhook", "/versions", "/health")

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
    site = Site(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        gc.freeze()  # a collection that walks all the libraries would hold up a page
        site.projects.latest()
        with site.supervisor.running():
            yield

    async def check_access(request: Request) -> None:
        require_access(request, settings.password)

    app = FastAPI(lifespan=lifespan, openapi_url=None)

    app.add_middleware(SafetyHeaders)

    def refusal(request: Request, code: int, message: str, key: str = "detail") -> Response:
        if request.url.path in PROTOCOL_PATHS:
            return JSONResponse({key: message}, code)
        return site.page(request, "error.html", code, message=message, number=code)

    @app.exception_handler(HlqError)
    async def explain(request: Request, error: HlqError) -> Response:
        log.warning("Refused a request: %s", error)
        return refusal(request, 400 if isinstance(error, InputError) else 500, str(error), "error")

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        reply = refusal(request, error.status_code, error.detail)
        reply.headers.update(error.headers or {})
        return reply

    @app.exception_handler(RequestValidationError)
    async def not_found(request: Request, _: RequestValidationError) -> Response:
        return refusal(request, 404, "There is no page at this address.")

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP"}

    for router in (
        _protocol(settings, site.supervisor),
        pages(site),
        starting(site),
        actions(site),
    ):
        app.include_router(router, dependencies=[Depends(check_access)])
    return app


def _protocol(settings: ServeSettings, supervisor: Supervisor) -> APIRouter:
    router = APIRouter()

    @router.post("/setup")
    async def setup(body: Annotated[Setup, Depends(_parsed(Setup))]) -> dict[str, str]:
        options = Options(**settings.served_options(body.extra_params))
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
            supervisor.wake(body.project, "train" if body.action == "START_TRAINING" else "news")
        return {"status": "ok"}

    @router.get("/versions")
    async def versions() -> dict[str, list[str]]:
        return {"versions": [BACKEND_VERSION]}

    return router
