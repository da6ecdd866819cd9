"""A task as Label Studio holds it, and whose work each annotation is."""

from dataclasses import dataclass
from typing import Any, Literal

from hlq_ls_plugin.forms.controls import Control

QUEUE_VERSION = "hlq-queue"  # the model version of the empty predictions that order the work
LABELS_VERSION = "hlq-labels"
MARKER = "hlq_machine_label"  # the id of each result that we write

# The API trims nested objects with this one flat list.
FIELDS = (
    "id,data,updated_at,overlap,annotations,predictions,draft_exists,result,completed_by,"
    "was_cancelled,ground_truth,updated_by,lead_time,parent_prediction"
)
OUTLINE_FIELDS = "id,data,updated_at,total_annotations,cancelled_annotations"
UNREAD = 0  # the id of what we have written and not read back

Source = Literal["person", "skip", "ours", "other model"]


@dataclass(frozen=True, slots=True)
class Annotation:
    id: int
    author: int | None
    source: Source
    label: str | None
    ground_truth: bool
    seconds: float | None
    has_draft: bool


@dataclass(frozen=True, slots=True)
class Prediction:
    id: int
    version: str
    label: str | None
    score: float | None


@dataclass(frozen=True, slots=True)
class Task:
    id: int
    updated_at: str
    overlap: int
    annotations: tuple[Annotation, ...]
    predictions: tuple[Prediction, ...]
    has_draft: bool
    is_declined: bool  # someone has deleted our annotation

    @property
    def is_unlabelled(self) -> bool:
        return all(annotation.source == "skip" for annotation in self.annotations)

    def annotations_by(self, source: Source) -> list[Annotation]:
        return [annotation for annotation in self.annotations if annotation.source == source]

    def predictions_of(self, version: str) -> list[Prediction]:
        return [prediction for prediction in self.predictions if prediction.version == version]


def parse_task(raw: dict[str, Any], control: Control | None) -> Task:
    """Without a control, labels are not read; telling our work from people's needs none."""

    def label(item: dict[str, Any]) -> str | None:
        return control.label_in(item.get("result")) if control else None

    drafted = {draft.get("annotation") for draft in raw["drafts"]}
    annotations = [
        Annotation(
            id=annotation["id"],
            author=_user_id(annotation["completed_by"]),
            source=_source(annotation),
            label=label(annotation),
            ground_truth=annotation["ground_truth"],
            seconds=annotation["lead_time"],
            has_draft=annotation["id"] in drafted,
        )
        for annotation in sorted(raw["annotations"], key=lambda annotation: annotation["id"])
    ]
    predictions = [
        Prediction(p["id"], p["model_version"], label(p), p["score"]) for p in raw["predictions"]
    ]
    return Task(
        raw["id"],
        raw["updated_at"],
        raw["overlap"],
        tuple(annotations),
        tuple(predictions),
        has_draft=bool(drafted),
        is_declined=raw.get("declined", False),
    )


def with_prediction(raw: dict[str, Any], prediction: dict[str, Any]) -> dict[str, Any]:
    return {**raw, "predictions": [*raw["predictions"], {"id": UNREAD, **prediction}]}


def with_conversion(raw: dict[str, Any], outline: dict[str, Any]) -> dict[str, Any]:
    """A task whose only annotation has just been made from our prediction."""
    ours = next(p for p in raw["predictions"] if p["model_version"] == LABELS_VERSION)
    blank = ("completed_by", "was_cancelled", "ground_truth", "updated_by", "lead_time")
    annotation = {"id": UNREAD, "result": ours["result"], **dict.fromkeys(blank)}
    return {**raw, **outline, "annotations": [{**annotation, "parent_prediction": ours["id"]}]}


def _source(annotation: dict[str, Any]) -> Source:
    if annotation["was_cancelled"]:
        return "skip"
    result = annotation["result"] if isinstance(annotation["result"], list) else []
    regions = [region for region in result if isinstance(region, dict)]
    # A person's edit keeps our marker, but leaves at least one of these traces.
    if (
        annotation["updated_by"] is not None
        or annotation["lead_time"] is not None
        or annotation["ground_truth"]
    ):
        return "person"
    if len(regions) == 1 and regions[0].get("id") == MARKER and "origin" not in regions[0]:
        return "ours"
    return "person" if annotation["parent_prediction"] is None else "other model"


def _user_id(user: Any) -> int | None:
    return user["id"] if isinstance(user, dict) else user
