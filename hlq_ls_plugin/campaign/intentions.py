"""What a run will change in a project, said before it does."""

from typing import Any

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.takeover import SERVING
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.studio.tabs import QUEUE_TAB, REVIEW_TAB


def intentions(settings: dict[str, Any], options: Options) -> list[str]:
    form = parse_form(settings["label_config"], options.control)
    annotates = options.writes_annotations(form)
    lines = [
        f"Project {settings['id']}, {settings['title']!r}: {settings['task_number']:,} tasks, "
        f"labelled with {form.control.tag} {form.control.name!r}.",
        f"The promise: at most {100 * options.epsilon:g}% of the labels wrong, "
        f"with {100 * (1 - options.delta):g}% confidence.",
        "This run will:",
        f"  - set task sampling to {SERVING['sampling']!r} and the model version to "
        f"{SERVING['model_version']!r} while people label;",
        "  - add empty predictions, which put the tasks that we choose first;",
        f"  - add the tabs {QUEUE_TAB!r} and {REVIEW_TAB!r};",
        "  - once the promise is proved, write the remaining labels as "
        + ("annotations, in the name of the API key's owner." if annotates else "predictions."),
    ]
    if annotates and settings["maximum_annotations"] > 1:
        lines.append("  - then set annotations per task to 1, so that those tasks count as done.")
    return [*lines, "People's annotations are never changed. `hlq undo` takes all of this back."]
