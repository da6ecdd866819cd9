"""Which advisers a run uses, and what it tells a lead about them before it starts."""

from statistics import fmean
from typing import Any

from hlq_ls_plugin.advisers import predictions
from hlq_ls_plugin.advisers.chat import Chat
from hlq_ls_plugin.advisers.prompt import Item, Prompt
from hlq_ls_plugin.campaign.options import Options, names_in
from hlq_ls_plugin.errors import HlqError, InputError
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.studio.media import Media
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import OUR_VERSIONS

SAMPLE_TASKS = 20
NEEDS_A_MODEL = (
    "hlq cannot draw spans or boxes, but it can certify a model's. This project has no predictions "
    "to certify. Import them with the tasks, or connect a model under Settings, Model, select the "
    'tasks and choose "Retrieve Predictions". Then start again.'
)


def check_advisers(project: Project, form: Form, options: Options) -> None:
    """A run that has begun goes on if its advisers' predictions are deleted."""
    if not (form.questions.has_regions or options.advice):
        return
    counts = project.prediction_counts()
    versions = predictions.chosen_versions(counts, options.advice)
    if not (has_begun := any(map(counts.get, OUR_VERSIONS))):
        predictions.check_versions(counts, options.advice)
    if not form.questions.has_regions:
        return
    if options.advice.strip().lower() == predictions.NOBODY:
        raise InputError("Spans and boxes come from a model, so --advice cannot be none.")
    if not (versions or has_begun):
        raise InputError(NEEDS_A_MODEL)
    if options.advice and len(versions) > 1:
        raise InputError("Spans and boxes come from one model. Give --advice one version.")


def about_predictions(project: Project, form: Form, options: Options) -> str:
    """Empty if none are used."""
    counts = project.prediction_counts()
    versions = predictions.chosen_versions(counts, options.advice)
    named = [f"{predictions.name_of(version)!r} ({counts[version]:,})" for version in versions]
    if not form.questions.has_regions:
        return f"use the predictions of {', '.join(named)} as advice" if named else ""
    if len(named) > 1 or not named:  # a run that has begun keeps its model
        which = f"one of {', '.join(named)}: by default, the first" if named else "the same model"
        return f"certify the regions of {which}"
    return f"certify the regions that {named[0]} has predicted"


def llm_budget(options: Options, tasks: int) -> int:
    return options.llm_budget or max(tasks // 2, 1)


def prompt_for(form: Form, settings: dict[str, Any], options: Options, media: Media) -> Prompt:
    instructions, columns = settings["expert_instruction"] or "", names_in(options.table_fields)
    return Prompt(form, settings["label_config"], instructions, columns, media)


def about_llm(project: Project, settings: dict[str, Any], prompt: Prompt, options: Options) -> str:
    """The most that the LLM can cost. It is not called."""
    calls = min(llm_budget(options, settings["task_number"]), settings["task_number"])
    sizes = []
    for item in _first_items(project, SAMPLE_TASKS):
        try:
            sizes.append(prompt.estimated_tokens(item))
        except HlqError:
            continue
    each = round(fmean(sizes), -1) if sizes else 0
    cost = f", of about {each:,.0f} tokens each and {each * calls:,.0f} in all" if each else ""
    host = Chat(options.llm_url, options.llm_model).host
    return (
        f"send tasks, with some of people's labels, to {options.llm_model!r} at {host}: "
        f"at most {calls:,} calls{cost}"
    )


def try_llm(project: Project, prompt: Prompt, options: Options) -> str:
    """What one call, about the first task, gives."""
    if not (items := _first_items(project, 1)):
        return "There is no task to try yet."
    item, chat = items[0], Chat(options.llm_url, options.llm_model)
    reply = chat.reply(prompt.messages(item, []), prompt.replies.schema(item.data))
    if prompt.replies.label_in(reply.text, item.data) is None:
        return f"It replied about task {item.task}, but not with one of the form's labels."
    scored = "without" if reply.probability is None else "with"
    return f"It labelled task {item.task} as a trial, {scored} a score."


def _first_items(project: Project, count: int) -> list[Item]:
    return [Item(task, data) for task, data in project.first_tasks(count).items()]
