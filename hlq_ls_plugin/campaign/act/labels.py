"""Brings the machine labels in Label Studio into line with the certified ones."""

from collections.abc import Collection, Sequence
from itertools import repeat

from hlq_ls_plugin.campaign.act import changes
from hlq_ls_plugin.campaign.decide import Labels
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.errors import Unavailable
from hlq_ls_plugin.forms.questions import NO_DATA, Questions
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, Annotation, Prediction, Task, marked


def withdraw_all_but(cache: TaskCache, certified: Labels) -> None:
    """Remove our labels that are not certified, are doubled, or stand beside a person's."""

    def rightful(task: Task, ours: Sequence[Annotation | Prediction]) -> object:
        if task.id not in certified or task.annotations_by("person"):
            return None
        return next((item for item in ours if item.label == certified[task.id].label), None)

    def surplus(task: Task) -> changes.Work:
        annotations, predictions = task.annotations_by("ours"), task.label_predictions
        # Writing a miscounted annotation again is the one way to have the server count it.
        kept = None if task.is_miscounted else rightful(task, annotations)
        return (
            # Deleting an annotation would delete the draft of the person who is editing it.
            [a for a in annotations if a is not kept and not a.has_draft],
            [p for p in predictions if p is not rightful(task, predictions)],
        )

    changes.remove(cache, surplus)


def write_predictions(cache: TaskCache, labels: Labels, questions: Questions) -> None:
    ids = sorted(labels.keys() & cache.tasks.keys())
    data = cache.data(ids) if questions.needs_data else repeat(NO_DATA)
    predictions = [
        {
            "task": task,
            "result": marked(questions.result(labels[task].label, its_data)),
            "score": round(labels[task].confidence, 4),
        }
        for task, its_data in zip(ids, data, strict=False)
    ]
    names = {machine.label for machine in labels.values()}
    unfit = {name for name in names if not questions.is_importable(name)}
    cache.claim(ids)
    one_by_one = {task for task in ids if labels[task].label in unfit}
    changes.add_predictions(cache, LABELS_VERSION, predictions, one_by_one)


def write_annotations(cache: TaskCache, ids: Collection[int]) -> None:
    """Convert the predictions that `write_predictions` has written."""

    def unwritten() -> list[Task]:
        tasks = (cache.tasks[task] for task in sorted(ids) if task in cache.tasks)
        return [task for task in tasks if task.is_writable]

    # A task with two of our predictions would get two annotations.
    changes.convert_predictions(cache, [t for t in unwritten() if len(t.label_predictions) == 1])
    if missing := unwritten():
        raise Unavailable(
            f"Label Studio left {len(missing):,} of {len(ids):,} annotations unwritten."
        )
