"""Checks a set-up step by step, and names the fix for what fails. It changes no project."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

from hlq_ls_plugin.campaign import advising
from hlq_ls_plugin.campaign.observe.earlier import read_labels
from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.preflight import cautions, prepared
from hlq_ls_plugin.campaign.vectors import Vectoriser
from hlq_ls_plugin.certificates import private_authorities
from hlq_ls_plugin.errors import HlqError, Unavailable
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.studio import backend
from hlq_ls_plugin.studio.client import Studio, server_address
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.session import connection_failure

SAMPLE_TASKS = 5
LANGUAGE_TASKS = 100
SAMPLE_LABELS = 200
SERVED_FIRST = {
    "show_overlap_first": "tasks with overlap (show_overlap_first)",
    "annotator_evaluation_enabled": "ground truth (annotator_evaluation_enabled)",
    "agreement_threshold": "tasks with low agreement (agreement_threshold)",
}
IN_A_CONTAINER = (
    "Inside a container, localhost is the container itself: use the other service's name, "
    "or host.docker.internal for the host."
)
LOCAL_BACKEND = (
    "Label Studio refuses a backend on a local or private address unless it runs with both "
    "ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED=false. The dashboard and `hlq run` "
    "need neither."
)


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def examine(
    url: str, api_key: str, project_id: int | None, options: Options, cache_dir: Path
) -> Iterator[Check]:
    """Stops at the first failure, since each step needs those before it."""
    step = "Address"
    try:
        yield Check(step, True, _reach(server_address(url)))
        step = "Token"
        studio = Studio(url, api_key)
        yield Check(step, True, _owner(studio))
        if project_id is None:
            return
        step = "Project"
        project = Project(studio, project_id)
        settings = project.settings()
        yield Check(step, True, _serving(settings))
        step = "Label config"
        form = parse_form(settings["label_config"], options.controls)
        yield Check(step, True, " ".join([f"{form.questions}.", *cautions(form).values()]))
        step = "Predictions"
        advising.check_advisers(project, form, options)
        advice = advising.about_predictions(project, form, options)
        yield Check(step, True, f"A run will {advice}." if advice else "None will be used.")
        step = "Task content"
        form, media, vectoriser = prepared(project, settings["label_config"], options, cache_dir)
        yield Check(step, True, _embed_a_few(project, vectoriser))
        if options.llm_url:
            step = "LLM"
            prompt = advising.prompt_for(form, settings, options, media)
            yield Check(step, True, advising.try_llm(project, prompt, options))
        if options.learn_from:
            step = "Earlier project"
            found = read_labels(project, form, options.learn_from, most=SAMPLE_LABELS)
            yield Check(step, True, f"Tried its first labels, and {len(found)} fit this form.")
        step = "Backend"
        yield Check(step, True, _connection(project))
    except HlqError as error:
        yield Check(step, False, str(error))


def _reach(url: str) -> str:
    try:
        reply = httpx.get(f"{url}/health", timeout=10, verify=private_authorities() or True)
    except httpx.HTTPError as error:
        if not isinstance(failure := connection_failure(url, error), Unavailable):
            raise failure from None
        hint = IN_A_CONTAINER if _is_local(url) else "Check LABEL_STUDIO_URL."
        raise HlqError(
            f"Nothing answers at {url} ({type(error).__name__}). Is Label Studio running? {hint}"
        ) from None
    if reply.status_code != 200:
        raise HlqError(
            f"{url}/health answered {reply.status_code}. LABEL_STUDIO_URL must be the server's "
            "address, with the right one of http and https."
        )
    return f"Label Studio answers at {url}."


def _owner(studio: Studio) -> str:
    email = studio.sdk.users.whoami().email
    return f"Signed in as {email}. Exports credit machine labels to this account."


def _serving(settings: dict[str, Any]) -> str:
    """Names the settings under which Label Studio does not follow our queue."""
    assignment = settings.get("assignment_settings") or {}
    if assignment.get("label_stream_task_distribution") == "assigned_only":
        raise HlqError(
            "Tasks are assigned to annotators by hand, so Label Studio ignores hlq's queue. "
            "In the project's Settings, under Annotation, set Distribute Labeling Tasks to Auto."
        )
    ahead = [what for name, what in SERVED_FIRST.items() if settings.get(name)]
    found = f"{settings['title']!r}, with {settings['task_number']:,} tasks."
    return found + "".join(f" Ahead of our queue, Label Studio serves {what}." for what in ahead)


def _embed_a_few(project: Project, vectoriser: Vectoriser) -> str:
    many: dict[int, dict[str, Any]] = project.first_tasks(LANGUAGE_TASKS)
    if not many:
        return "There are no tasks to try yet."
    vectoriser.choose_text_model(list(many), lambda ids: (many[task] for task in ids))
    data = dict(islice(many.items(), SAMPLE_TASKS))
    problems = vectoriser.embed(list(data), lambda ids: (data[task] for task in ids)).problems
    named = [f"Task {list(data)[index]}: {problem}." for index, problem in problems.items()]
    if len(problems) == len(data):
        raise HlqError(f"{named[0]} Check that it opens in Label Studio.")
    done = f"Embedded {len(data) - len(problems)} of the first {len(data)} tasks."
    return " ".join([done, *named, vectoriser.text_model.notice]).strip()


def _connection(project: Project) -> str:
    ours = backend.our_backend(project)
    if ours is None:
        return f"None of ours is connected, and the dashboard needs none. {LOCAL_BACKEND}"
    if not ours.is_connected:
        hint = IN_A_CONTAINER if _is_local(ours.url) else ""
        raise HlqError(
            f"Label Studio cannot use {ours.url}. Is `hlq serve` running, and does the model "
            f"have its password? {hint}"
        )
    if not backend.webhooks_of(project, ours):
        raise HlqError(f"The backend has no webhook. {LOCAL_BACKEND}")
    return f"Connected at {ours.url}."


def _is_local(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
