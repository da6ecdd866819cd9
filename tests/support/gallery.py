"""The label configs of the installed Label Studio's template gallery."""

import json
from importlib.util import find_spec
from pathlib import Path

import yaml

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import parse_form

FOLDER = Path(find_spec("label_studio").origin).parent / "annotation_templates"
TEMPLATES = {
    path.parent.name: yaml.safe_load(path.read_text())["config"]
    for path in sorted(FOLDER.rglob("config.yml"))
}


def fate(config):
    """What becomes of a project with this config, and why."""
    try:
        form = parse_form(config)
    except InputError as error:
        return "refused", str(error)
    if form.questions.has_regions:
        return "certified", "needs a model's predictions"
    also_needed = form.also_needed
    return ("predictions", " ".join(also_needed.values())) if also_needed else ("annotations", "")


def two_labels(questions, data):
    """One that takes the first option of every question, and one that takes the last."""

    def part(control, index):
        path = control.paths[index] if control.paths else control.own_options(data)[:1]
        if control.is_flat or control.tag == "Rating":
            return control.name, path[0] if control.paths else control.own_options(data)[index]
        return control.name, json.dumps(list(path) if control.is_multiple else [list(path)])

    return [questions.join(part(c, index) for c in questions.controls) for index in (0, -1)]
