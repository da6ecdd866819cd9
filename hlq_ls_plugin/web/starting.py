"""Starting a run from its page: the form, then the checks and the plan, then the start."""

from typing import Any

from fastapi import APIRouter, Request, Response

from hlq_ls_plugin.campaign.doctor import Check, examine
from hlq_ls_plugin.campaign.options import OPERATOR_ONLY, Options, from_extra_params
from hlq_ls_plugin.campaign.preflight import plan
from hlq_ls_plugin.campaign.state.commands import Begin, send
from hlq_ls_plugin.campaign.state.page_job import PageJob
from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.campaign.state.records import Choices, Run
from hlq_ls_plugin.errors import HlqError, InputError
from hlq_ls_plugin.studio.backend import our_backend
from hlq_ls_plugin.web.fields import Fields, Posted, promise_fields, promise_in
from hlq_ls_plugin.web.pages import Id
from hlq_ls_plugin.web.processes import in_a_process
from hlq_ls_plugin.web.settings import ServeSettings
from hlq_ls_plugin.web.site import Site

MAIN_OPTIONS = ("epsilon", "second_opinions", "budget", "write")  # these have fields of their own


def starting(site: Site) -> APIRouter:
    router, settings = APIRouter(prefix="/projects/{project_id}"), site.settings

    def is_under_way(project_id: int) -> bool:
        if not site.has_run(project_id):
            return False
        with site.state.open(project_id) as store:
            return store.get(Run).phase is not Phase.UNDONE

    def form(request: Request, project_id: int, fields: Fields, **values: Any) -> Response:
        defaults = Options(**settings.defaults)
        usual = promise_fields(defaults.epsilon, defaults.second_opinions, defaults.budget)
        return site.page(
            request,
            "start.html",
            code=400 if values else 200,
            title=site.title(project_id),
            fields={**usual, "write": defaults.write, **fields},
            others=_other_options(defaults, may_name_more=bool(settings.allowed)),
            **{"error": "", "checks": [], **values},
        )

    @router.get("/start")
    def ask(request: Request, project_id: Id) -> Response:
        if is_under_way(project_id):
            return site.redirect(request, f"projects/{project_id}")
        return form(request, project_id, dict(request.query_params))

    @router.post("/check")
    def check(request: Request, project_id: Id, fields: Posted) -> Response:
        title = site.title(project_id)
        try:
            options = Options(**_choices(settings, project_id, fields).given)
            checks, lines = in_a_process(_examined, settings, project_id, options)
        except HlqError as error:
            return form(request, project_id, fields, error=str(error))
        if not lines:
            return form(request, project_id, fields, checks=checks)
        return site.page(
            request, "plan.html", title=title, checks=checks, plan=lines, fields=fields
        )

    @router.post("/start")
    def start(request: Request, project_id: Id, fields: Posted) -> Response:
        site.title(project_id)
        if not is_under_way(project_id):
            choices = _choices(settings, project_id, fields)
            site.supervisor.check_room(project_id)
            with site.state.open(project_id) as store:
                send(store, Begin(choices=choices))
                store.put(PageJob(job="run"))
            site.supervisor.wake(project_id, "page")
        return site.redirect(request, f"projects/{project_id}")

    return router


def _other_options(defaults: Options, may_name_more: bool) -> list[dict[str, str]]:
    """The operator's own models, files and addresses are not shown, as they can hold secrets."""
    return [
        {
            "name": name,
            "help": str(option.description),
            "default": "" if is_restricted else str(getattr(defaults, name)),
        }
        for name, option in Options.model_fields.items()
        if not (is_restricted := OPERATOR_ONLY in option.metadata) or may_name_more
        if name not in MAIN_OPTIONS
    ]


def _choices(settings: ServeSettings, project_id: int, fields: Fields) -> Choices:
    """The form has the last word, over the operator's defaults and a connected model's."""
    typed = {n: value.strip() for n, value in fields.items() if n in Options.model_fields}
    typed = {name: value for name, value in typed.items() if value}
    try:
        chosen = from_extra_params(typed | promise_in(fields), settings.allowed)
    except InputError as error:
        raise InputError(str(error).replace("Extra param", "The setting")) from None
    backend = our_backend(settings.project(project_id))
    served = settings.served_options(backend.extra_params if backend else None)
    checked = Options(**served | chosen).model_dump(include=set(chosen))
    return Choices(given=served | checked, served=served)


def _examined(
    settings: ServeSettings, project_id: int, options: Options
) -> tuple[list[Check], list[str]]:
    """The doctor's checks, and the plan if they pass. A run from the page needs no backend."""
    url, root = settings.state.server_url, settings.state.root
    found = examine(url, settings.api_key, project_id, options, root)
    checks = [check for check in found if check.name != "Backend"]
    if not all(check.passed for check in checks):
        return checks, []
    return checks, plan(settings.project(project_id), options, root)
