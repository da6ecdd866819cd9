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
        also_needed = parse_form(config).also_needed
    except InputError as error:
        return "refused", str(error)
    return ("predictions", " ".join(also_needed.values())) if also_needed else ("annotations", "")


def two_labels(questions, data):
    """One that takes the first option of every question, and one that takes the last."""

    def pick(control, index):
        own = [[option] for option in control.own_options(data)[:1] * 2]
        options = control.own_options(data)
        path = list(control.paths[index]) if control.paths else [options[index]]
        if control.tag == "Rating":
            return int(path[0])
        if control.is_nested or control.tag == "Taxonomy":
            return path if control.paths else own[index]
        return path[0]

    def parts(index):
        for control in questions.controls:
            chosen = pick(control, index)
            is_wrapped = isinstance(chosen, list) and not control.is_multiple
            yield control.name, json.dumps([chosen] if is_wrapped else chosen)

    return [questions.join(parts(index)) for index in (0, -1)]
