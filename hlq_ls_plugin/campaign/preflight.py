"""The checks before a run touches a project, and what it says that it will change."""

from pathlib import Path
from typing import Any, NamedTuple

from hlq_ls_plugin.campaign import advising
from hlq_ls_plugin.campaign.method import recall_for
from hlq_ls_plugin.campaign.options import Options, names_in
from hlq_ls_plugin.campaign.state.records import Run, Samples, Sync
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.campaign.vectors import Vectoriser
from hlq_ls_plugin.errors import HlqError, InputError
from hlq_ls_plugin.forms.config import Form, parse_form
from hlq_ls_plugin.forms.content import field_in
from hlq_ls_plugin.forms.items import MIN_SAMPLES
from hlq_ls_plugin.studio.filters import predicted_by
from hlq_ls_plugin.studio.media import Media
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tabs import QUEUE_TAB, REVIEW_TAB
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, QUEUE_VERSION, was_labelled_here

SAMPLE_TASKS = 30
COMPARING = (
    "This form compares items. hlq embeds each apart, so it can learn what makes an item win by "
    "itself, such as its tone or topic. It cannot judge which is more correct or fits better: "
    "if that decides, people will have to label most tasks."
)


class Prepared(NamedTuple):
    form: Form
    media: Media
    vectoriser: Vectoriser


def sampled(project: Project, config: str, options: Options, stored: Samples) -> Samples | None:
    """The options that tasks bring, if the form has such. None until there are enough tasks."""
    controls = parse_form(config, options.controls).questions.controls
    fields = {control.options_field for control in controls if control.options_field}
    if not fields or (stored.tasks and fields <= stored.tasks[0].keys()):
        return stored
    tasks = project.first_tasks(SAMPLE_TASKS).values()
    found = [{field: field_in(data, field) for field in fields} for data in tasks]
    return Samples(tasks=found) if len(found) >= MIN_SAMPLES else None


def prepared(
    project: Project, config: str, options: Options, cache_dir: Path, samples: Samples | None = None
) -> Prepared:
    """`doctor`, the dry run and the run all start here, so they refuse the same projects."""
    samples = samples or sampled(project, config, options, Samples()) or Samples()
    form = parse_form(config, options.controls, samples.tasks)
    controls = form.questions.controls
    listed = {option for control in controls for option in control.options}
    is_all_listed = all(control.options and not control.options_field for control in controls)
    if is_all_listed and (unknown := set(names_in(options.human_only)) - listed):
        raise InputError(f"--human-only names {min(unknown)!r}, which is not a class here.")
    recall_for(form.questions, options)
    advising.check_advisers(project, form, options)
    media = Media(project.studio, names_in(options.allow_hosts))
    return Prepared(form, media, Vectoriser(form, options, media, cache_dir))


def check_identity(project: Project, store: Store, settings: dict[str, Any]) -> None:
    """Refuse to mix the stored run with another project, or the project with another run."""
    if store.get(Run).project_created_at not in (None, settings["created_at"]):
        raise HlqError(
            f"The stored run is of an earlier project {project.id} at this address. "
            "`hlq undo --yes` forgets it, or use another --state-dir."
        )
    if store.get(Sync).polled_at is None:
        if _has_had_a_run(project):
            raise HlqError(
                "This project holds the work of an hlq run that this state folder does not "
                "know. Point --state-dir at that run's folder. If it is lost, `hlq undo --yes` "
                "clears the machine labels, and a new run reuses the people's."
            )
        store.amend(Run, project_created_at=settings["created_at"])


def _has_had_a_run(project: Project) -> bool:
    """Labels that were imported from another project's run do not count."""
    counts = project.prediction_counts()
    if counts.get(QUEUE_VERSION) or not counts.get(LABELS_VERSION):
        return bool(counts.get(QUEUE_VERSION))
    labelled = project.read(project.stamps(predicted_by(LABELS_VERSION)))
    return any(was_labelled_here(raw) for _, tasks in labelled for raw in tasks)


def plan(project: Project, options: Options, cache_dir: Path) -> list[str]:
    settings = project.settings()
    form, media, _ = prepared(project, settings["label_config"], options, cache_dir)
    annotates = options.write == "annotations" and not form.also_needed
    wrong = "contradicted by two people" if options.second_opinions else "wrong"
    recalls = [
        f"at least {100 * share:g}% of {name!r} found, "
        for name, share in options.recall_targets.items()
    ]
    lines = [
        f"Project {settings['id']}, {settings['title']!r}: {settings['task_number']:,} tasks, "
        f"labelled with {form.questions}.",
        f"The promise: at most {100 * options.epsilon:g}% of the labels {wrong}, "
        f"{''.join(recalls)}with {100 * (1 - options.delta):g}% confidence.",
        "This run will:",
        "  - set task sampling to 'Uncertainty sampling' and the model version to "
        f"{QUEUE_VERSION!r} while people label;",
        "  - add empty predictions, which put the tasks that we choose first;",
        f"  - add the tabs {QUEUE_TAB!r} and {REVIEW_TAB!r};",
    ]
    if advice := advising.about_predictions(project, form, options):
        lines.append(f"  - {advice}, while annotators answer on blank forms;")
    if options.llm_url:
        prompt = advising.prompt_for(form, settings, options, media)
        lines.append(f"  - {advising.about_llm(project, settings, prompt, options)};")
    if options.learn_from:
        lines.append(f"  - read people's labels in project {options.learn_from}, to learn from;")
    if options.second_opinions:
        lines.append("  - open some answered tasks again, until a second person has answered;")
    lines.append(
        "  - once the promise is proved, write the remaining labels as "
        + ("annotations, in the name of the API key's owner." if annotates else "predictions.")
    )
    if annotates and settings["maximum_annotations"] > 1:
        lines.append("  - then set annotations per task to 1, so that those tasks count as done.")
    lines.append("People's annotations are never changed. `hlq undo` takes all of this back.")
    return [*lines, *cautions(form).values()]


def cautions(form: Form) -> dict[str, str]:
    """What a lead should know about this form from the start, by kind."""
    found = {"comparing": COMPARING} if form.items else {}
    if form.also_needed:
        found["form"] = (
            f"Tasks also need {', '.join(form.also_needed)}, so machine labels are written as "
            f"predictions and people finish each task: {'; '.join(form.also_needed.values())}."
        )
    return found
