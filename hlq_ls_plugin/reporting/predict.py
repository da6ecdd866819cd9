"""Labels new data with what a run has learnt. No certificate covers these labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hlq_ls_plugin.campaign.method import parts_for
from hlq_ls_plugin.campaign.options import Options, names_in
from hlq_ls_plugin.campaign.state.records import Features, Settings
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.campaign.vectors import Vectoriser
from hlq_ls_plugin.embeddings.given import reading
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.labeling.classifier import Classifier
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.reporting.export import named_columns, stored_form
from hlq_ls_plugin.reporting.outcome import HUMAN, NONE, Outcome
from hlq_ls_plugin.reporting.table_files import writing
from hlq_ls_plugin.simulation.tables import MissingColumns, plain, read_rows
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.media import Media

SOURCE = "uncertified"
ABOUT_A_LABEL = ("source", "confidence", "problem")
NOT_OFFERED = "no label that the run has seen is offered on it"


@dataclass(frozen=True)
class Predicted:
    rows: int
    unlabelled: int
    learnt_from: int


@dataclass(frozen=True)
class Guess:
    label: str | None
    confidence: float | None = None
    problem: str | None = None


def predict(store: Store, studio: Studio, cache_dir: Path, file: Path, output: Path) -> Predicted:
    outcome = Outcome.load(store)
    if outcome is None or (outcome.source == NONE).all():
        raise InputError("The run has no labels to learn from yet. See `hlq status`.")
    if output.resolve() == file.resolve():
        raise InputError(f"--output would replace {file}. Name another file.")
    form, options = stored_form(store), Options(**store.get(Settings).accepted.given)
    if form.questions.has_regions:
        raise InputError("This run certifies your model's spans or boxes, and learns to draw none.")
    new = _read(file, form, options)
    vectoriser = Vectoriser(form, options, Media(studio, names_in(options.allow_hosts)), cache_dir)
    guesses, learnt_from = _guesses(store, outcome, form, vectoriser, new)
    label_columns, data_columns = named_columns(form.questions, new, ABOUT_A_LABEL)

    def row(data: dict[str, Any], guess: Guess) -> dict[str, Any]:
        values = {} if guess.label is None else form.questions.values(guess.label, data)
        return {
            **{column: values.get(name) for name, column in label_columns.items()},
            "source": "none" if guess.label is None else SOURCE,
            "confidence": guess.confidence,
            "problem": guess.problem,
            **{column: data.get(field) for field, column in data_columns.items()},
        }

    with writing(list(map(row, new, guesses)), output):
        return Predicted(len(new), sum(guess.label is None for guess in guesses), learnt_from)


def _read(file: Path, form: Form, options: Options) -> list[dict[str, Any]]:
    """The file's rows, with the columns that the project needs spelt as the project does."""
    fields = _needed_fields(form, options)
    # A field such as `post.title` is a column of that name, or lies inside the column `post`.
    for names in (fields, [re.split(r"[.\[]", field)[0] for field in fields]):
        spelling = {plain(name): name for name in names}
        try:
            with reading(file):
                rows = read_rows(file, list(spelling), _data_of_tasks)
        except MissingColumns as error:
            problem = f"{error.fact} It needs the fields that the project's tasks have."
            continue
        if rows:
            return [{spelling.get(plain(k), k): value for k, value in r.items()} for r in rows]
        problem = f"{file} has no rows."
    raise InputError(problem)


def _needed_fields(form: Form, options: Options) -> list[str]:
    offered = [c.options_field for c in form.questions.controls if c.options_field]
    if options.embeddings_field:
        return [options.embeddings_field, *offered]
    if options.embeddings_file and not options.embeddings_id:
        raise InputError("This run finds its vectors by task id, which new data does not have.")
    if options.embeddings_file:
        return [options.embeddings_id, *offered]
    return [*(shown.field for shown in form.shown), *names_in(options.table_fields), *offered]


def _data_of_tasks(objects: list[dict[str, Any]]) -> list[dict[str, Any]]:
    are_tasks = all(isinstance(each.get("data"), dict) for each in objects)
    return [each["data"] for each in objects] if are_tasks else objects


def _guesses(
    store: Store, outcome: Outcome, form: Form, vectoriser: Vectoriser, new: list[dict[str, Any]]
) -> tuple[list[Guess], int]:
    """A guess for each of `new`, and the number of tasks that were learnt from."""
    labelled = outcome.source != NONE
    known = outcome.task_id[labelled].tolist()

    def data(ids: Sequence[int]) -> Iterator[dict[str, Any]]:
        stored = store.tasks(task for task in ids if task > 0)
        return (next(stored)["data"] if task > 0 else new[-task] for task in ids)

    # Together, so that a table's columns are scaled alike.
    ids = [*known, *range(0, -len(new), -1)]
    embedded = vectoriser.embed(ids, data)
    if store.get(Features).has_second_model:
        embedded = vectoriser.with_second_model(embedded, ids, data)
    questions, problems = form.questions, embedded.problems
    names = [n if questions.needs_data or questions.offers(n) else None for n in outcome.names]
    labels = [
        None if row in problems else names[code] for row, code in enumerate(outcome.label[labelled])
    ]
    with progress("Learning"):
        classifier = Classifier(parts_for(questions))
        classifier.fit(embedded.vectors[: len(known)], labels, outcome.source[labelled] == HUMAN)
        chances = classifier.predict_proba(embedded.vectors[len(known) :])

    def guess(place: int) -> Guess:
        if problem := problems.get(len(known) + place):
            return Guess(None, problem=problem)
        for code in np.argsort(-chances[place]):
            if questions.offers(label := str(classifier.classes_[code]), new[place]):
                return Guess(label, round(float(chances[place, code]), 4))
        return Guess(None, problem=NOT_OFFERED)

    return list(map(guess, range(len(new)))), len(labels) - labels.count(None)
