"""A project that people have already labelled, as input for a simulation."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hlq_ls_plugin.advisers import predictions
from hlq_ls_plugin.advisers.advice import NO_ADVICE
from hlq_ls_plugin.campaign.method import parts_for
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.observe.verdicts import Procedure, verdict
from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.preflight import prepared
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.simulation.advisers import Adviser
from hlq_ls_plugin.simulation.files import LabelledFile
from hlq_ls_plugin.studio.project import Project


def labelled_project(project: Project, options: Options, cache_dir: Path) -> LabelledFile:
    """Its tasks that have a person's label and a vector. The project is only read."""
    form, _, vectoriser = prepared(project, project.settings()["label_config"], options, cache_dir)
    if form.questions.has_regions:
        raise InputError("hlq simulate takes labels of whole tasks, not spans or boxes.")
    with TemporaryDirectory() as folder, Store(Path(folder) / "tasks.sqlite3") as store:
        cache = TaskCache(project, store, form)
        cache.refresh()
        labels = {i: verdict(task, Procedure(1, 1)).label for i, task in cache.tasks.items()}
        if not (ids := sorted(task for task, label in labels.items() if label is not None)):
            raise InputError(f"No task of project {project.id} has a person's label.")
        embedded = vectoriser.embed(ids, cache.data)
        rows = [row for row in range(len(ids)) if row not in embedded.problems]
        if not rows:
            raise InputError(f"No task can be embedded. Task {ids[0]}: {embedded.problems[0]}.")
        return LabelledFile(
            labels=np.array([labels[ids[row]] for row in rows]),
            vectors=embedded.vectors[rows],
            texts=vectoriser.texts([ids[row] for row in rows], cache.data),
            unlabelled=len(labels) - len(rows),
            parts=parts_for(form.questions),
            text_model=vectoriser.text_model,
            advisers=_advisers(cache, [ids[row] for row in rows], options),
        )


def _advisers(cache: TaskCache, ids: list[int], options: Options) -> list[Adviser]:
    advisers = []
    for version in predictions.chosen_versions(cache.prediction_counts, options.advice):
        advice = predictions.advice_of(version, cache.tasks.values())
        labels, scores = zip(*(advice.get(task, NO_ADVICE) for task in ids), strict=True)
        name = predictions.name_of(version)
        advisers.append(Adviser(name, list(labels), np.array(scores, float).tolist()))
    return advisers
