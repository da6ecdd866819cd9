"""People's labels from an earlier project. They are read once, and then only teach."""

import json
from dataclasses import replace
from typing import Any

from hlq_ls_plugin.campaign.observe.verdicts import Procedure, verdict
from hlq_ls_plugin.campaign.state.records import Record
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import Form, parse_form
from hlq_ls_plugin.forms.content import field_in
from hlq_ls_plugin.forms.questions import Questions
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import parse_task


class EarlierLabels(Record):
    source: str = ""  # the project, and the question that its answers were read for
    by_task: dict[int, tuple[dict[str, Any], str]] = {}  # its data and label


def earlier_labels(project: Project, store: Store, form: Form, source_id: int) -> EarlierLabels:
    if not source_id:
        return EarlierLabels()
    source = json.dumps([source_id, form.questions.kind, form.questions.paths])
    if (found := store.get(EarlierLabels)).source != source:
        found = EarlierLabels(source=source, by_task=read_labels(project, form, source_id))
        store.put(found)
    return found


def read_labels(
    project: Project, form: Form, source_id: int, most: int | None = None
) -> dict[int, tuple[dict[str, Any], str]]:
    """Those that suit this form, among the first `most`. Raises `InputError` if none does."""
    if source_id == project.id:
        raise InputError("--learn-from names this project, whose labels are used anyway.")
    if form.questions.has_regions:
        raise InputError("--learn-from cannot teach spans or boxes, which come from a model.")
    source = Project(project.studio, source_id)
    try:
        theirs = _as_named_in(source.settings()["label_config"], form)
    except InputError as error:
        raise InputError(f"--learn-from: {error} Pass --learn-from 0 to do without.") from None
    ids, found = sorted(source.answered_by_people())[:most], {}
    with progress("Reading the earlier project", len(ids)) as advance:
        for batch, tasks in source.read(ids):
            for raw in tasks:
                label = verdict(parse_task(raw, theirs, is_written=False), Procedure(1, 1)).label
                if label is not None and form.questions.offers(label, raw["data"]):
                    found[raw["id"]] = (raw["data"], label)
            advance(len(batch))
    if not found:
        raise InputError(f"--learn-from: no human label in project {source_id} fits this form.")
    for field in (shown.field for shown in form.shown):
        if all(field_in(data, field) is None for data, _ in found.values()):
            raise InputError(f"--learn-from: the tasks of project {source_id} lack {field!r}.")
    return found


def _as_named_in(config: str, form: Form) -> Form:
    """Where each form has one question, its name does not matter."""
    ours, theirs = form.questions.only, parse_form(config).questions.only
    if ours is None or theirs is None:
        return form
    return replace(form, questions=Questions((replace(ours, name=theirs.name),)))
