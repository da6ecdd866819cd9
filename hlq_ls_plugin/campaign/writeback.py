"""Brings the machine labels in Label Studio into line with the certified ones.

Each function compares what is there with what should be, so it can be cut short and run again.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from hlq_ls_plugin.campaign import changes
from hlq_ls_plugin.campaign.mirror import Mirror
from hlq_ls_plugin.errors import Unavailable
from hlq_ls_plugin.forms.controls import Control
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, MARKER, Annotation, Prediction, Task


@dataclass(frozen=True, slots=True)
class MachineLabel:
    label: str
    confidence: float


def withdraw_all_but(mirror: Mirror, certified: Mapping[int, MachineLabel]) -> None:
    """Remove our labels that are not certified, are doubled, or stand beside a person's."""

    def rightful(task: Task, ours: list[Annotation] | list[Prediction]) -> object:
        if task.id not in certified or task.annotations_by("person"):
            return None
        return next((item for item in ours if item.label == certified[task.id].label), None)

    def surplus(task: Task) -> changes.Work:
        annotations, predictions = task.annotations_by("ours"), task.predictions_of(LABELS_VERSION)
        return (
            # Deleting an annotation would delete the draft of the person who is editing it.
            [a for a in annotations if a is not rightful(task, annotations) and not a.has_draft],
            [p for p in predictions if p is not rightful(task, predictions)],
        )

    changes.sweep(mirror, surplus)


def write_predictions(mirror: Mirror, labels: Mapping[int, MachineLabel], control: Control) -> None:
    ids = [
        task.id for task in _unlabelled(mirror, labels) if not task.predictions_of(LABELS_VERSION)
    ]
    predictions = [
        {
            "task": task,
            "result": [{**control.region(labels[task].label), "id": MARKER}],
            "score": round(labels[task].confidence, 4),
        }
        for task in ids
    ]
    changes.add_predictions(mirror, LABELS_VERSION, predictions)


def write_annotations(mirror: Mirror, labels: Mapping[int, MachineLabel]) -> None:
    """Convert the predictions that `write_predictions` has written."""
    tasks = _unlabelled(mirror, labels)
    changes.convert_predictions(mirror, [t for t in tasks if t.predictions_of(LABELS_VERSION)])
    if missing := _unlabelled(mirror, labels):
        raise Unavailable(
            f"Label Studio left {len(missing):,} of {len(tasks):,} annotations unwritten."
        )


def _unlabelled(mirror: Mirror, labels: Mapping[int, MachineLabel]) -> list[Task]:
    tasks = (mirror.tasks[task] for task in sorted(labels) if task in mirror.tasks)
    return [t for t in tasks if t.is_unlabelled and not (t.has_draft or t.is_declined)]
