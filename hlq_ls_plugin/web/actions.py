"""What the buttons of a run do. A GET only shows a form or asks to confirm, and a POST acts."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from hlq_ls_plugin.campaign.state import commands
from hlq_ls_plugin.campaign.state.commands import Approve, ChangeSettings, Command, Move
from hlq_ls_plugin.campaign.state.page_job import PageJob
from hlq_ls_plugin.campaign.state.phases import TAKEN_BACK, Event, Phase
from hlq_ls_plugin.campaign.state.records import Settings
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import HlqError, InputError
from hlq_ls_plugin.reporting.catching_up import catch_up, is_behind, is_deleted
from hlq_ls_plugin.reporting.export import Exported, export
from hlq_ls_plugin.reporting.results import Results
from hlq_ls_plugin.reporting.status import Status, load_status
from hlq_ls_plugin.web.changes import RECALL_FIELD, Change
from hlq_ls_plugin.web.fields import Fields, Posted, in_percent, promise_fields
from hlq_ls_plugin.web.pages import Id
from hlq_ls_plugin.web.processes import in_a_process
from hlq_ls_plugin.web.settings import ServeSettings
from hlq_ls_plugin.web.site import Site

COMMAND_SECONDS = 2  # after that, the page says that the change is on its way
MOVES = {"pause": Event.PAUSE, "resume": Event.RESUME, "carry-on": Event.MODEL_CONNECTED}
SUFFIXES = {"csv": "csv", "jsonl": "jsonl", "parquet": "parquet", "certificate": "jsonl"}


def actions(site: Site) -> APIRouter:
    router = APIRouter(prefix="/projects/{project_id}")

    def back(request: Request, status: Status) -> Response:
        return site.redirect(request, f"projects/{status.project}")

    def order(request: Request, store: Store, status: Status, command: Command) -> Response:
        """If no process would carry the command out, `hlq serve` takes the run over."""
        if status.phase in TAKEN_BACK or status.phase is Phase.DELETED:
            raise HTTPException(409, "The run has been undone, or its project deleted.")
        if not (status.running or status.is_served):
            site.supervisor.check_room(status.project)
            store.put(PageJob(job="run"))
        commands.send(store, command)
        if status.is_served or not status.running:
            site.supervisor.wake(status.project, "page")
        commands.await_commands(store, COMMAND_SECONDS)
        return back(request, status)

    @router.post("/move")
    def move(request: Request, project_id: Id, fields: Posted) -> Response:
        if (event := MOVES.get(fields.get("to", ""))) is None:
            raise InputError(f"Choose one of: {', '.join(MOVES)}.")
        with site.opened(project_id) as (store, status):
            return order(request, store, status, Move(event=event))

    @router.post("/release")
    def release(request: Request, project_id: Id) -> Response:
        with site.opened(project_id) as (store, status):
            if store.get(PageJob).job == "run":
                store.put(PageJob())
                site.supervisor.wake(project_id, "page")
            return back(request, status)

    def promise_form(
        request: Request, store: Store, status: Status, fields: Fields, error: str = ""
    ) -> Response:
        options, results = store.get(Settings).options(), Results.load(store, status)
        now = promise_fields(options.epsilon, options.second_opinions, options.budget)
        now |= {RECALL_FIELD + n: in_percent(share) for n, share in options.recall_targets.items()}
        return site.page(
            request,
            "promise.html",
            code=400 if error else 200,
            status=status,
            options=options,
            results=results,
            promisable=results.labels.promisable() if results else {},
            fields={**now, **fields},
            error=error,
        )

    def change_in(fields: Fields, store: Store, status: Status) -> Change:
        before = store.get(Settings).options()
        return Change.asked_in(fields, before, status, Results.load(store, status))

    @router.get("/promise")
    def ask_for_change(request: Request, project_id: Id) -> Response:
        with site.opened(project_id) as (store, status):
            return promise_form(request, store, status, dict(request.query_params))

    @router.get("/change")
    def show_price(request: Request, project_id: Id) -> Response:
        fields = dict(request.query_params)
        with site.opened(project_id) as (store, status):
            try:
                if not (change := change_in(fields, store, status)).values:
                    raise InputError("These are the settings that the run already has.")
            except InputError as error:
                return promise_form(request, store, status, fields, str(error))
            return site.page(request, "change.html", status=status, change=change, fields=fields)

    @router.post("/change")
    def change(request: Request, project_id: Id, fields: Posted) -> Response:
        with site.opened(project_id) as (store, status):
            asked = change_in(fields, store, status)
            if asked.withdrawn and fields.get("confirmed") != "yes":
                # Labels can have been certified since the price was shown.
                return site.page(request, "change.html", status=status, change=asked, fields=fields)
            return order(request, store, status, ChangeSettings(values=asked.values))

    def ask_first(request: Request, project_id: int, action: str) -> Response:
        with site.opened(project_id) as (_, status):
            return site.page(request, "confirm.html", status=status, action=action)

    @router.get("/approve")
    @router.get("/undo")
    @router.get("/forget")
    def confirm(request: Request, project_id: Id) -> Response:
        return ask_first(request, project_id, request.url.path.rpartition("/")[2])

    @router.post("/approve")
    def approve(request: Request, project_id: Id) -> Response:
        with site.opened(project_id) as (store, status):
            if not (status.certificate and status.can_apply):
                raise HTTPException(409, "There are no certified labels to approve.")
            return order(request, store, status, Approve())

    @router.post("/undo")
    def undo(request: Request, project_id: Id, fields: Posted) -> Response:
        if fields.get("confirmed") != "yes":
            return ask_first(request, project_id, "undo")
        with site.opened(project_id) as (store, status):
            site.supervisor.check_room(project_id)
            commands.send(store, Move(event=Event.UNDO))
            store.put(PageJob(job="undo"))
            site.supervisor.wake(project_id, "page")
            commands.await_commands(store, COMMAND_SECONDS)
            return back(request, status)

    @router.post("/forget")
    def forget(request: Request, project_id: Id, fields: Posted) -> Response:
        if fields.get("confirmed") != "yes":
            return ask_first(request, project_id, "forget")
        if not is_deleted(site.settings.project(project_id)):
            raise HTTPException(409, "Label Studio still has this project, so its run is kept.")
        site.state.forget(project_id)
        return site.redirect(request, "")

    @router.post("/export")
    def download(request: Request, project_id: Id, fields: Posted) -> Response:
        if (kind := fields.get("format", "")) not in SUFFIXES:
            raise InputError(f"Choose one of: {', '.join(SUFFIXES)}.")
        with site.opened(project_id) as (_, status):
            offline = "offline" in fields or status.phase is Phase.DELETED
        folder = TemporaryDirectory(prefix="hlq-export-")
        path = Path(folder.name) / f"labels.{SUFFIXES[kind]}"
        try:
            done = in_a_process(_exported, site.settings, project_id, path, offline)
        except HlqError as error:
            folder.cleanup()
            if offline:
                raise
            values = {"status": status, "action": "export", "error": str(error), "format": kind}
            return site.page(request, "confirm.html", 502, **values)
        path = done.certificate_path if kind == "certificate" else path
        name = f"project-{project_id}-{'partial-' * done.is_partial}{path.name}"
        return FileResponse(path, filename=name, background=BackgroundTask(folder.cleanup))

    return router


def _exported(settings: ServeSettings, project_id: int, path: Path, offline: bool) -> Exported:
    with settings.state.existing(project_id) as store:
        if not offline and is_behind(store):
            catch_up(settings.project(project_id), store, settings.state.root)
        return export(store, load_status(store, project_id), path)
