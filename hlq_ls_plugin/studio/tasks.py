"""A task as Label Studio holds it, and whose work each annotation is."""

from dataclasses import dataclass
from typing import Any, Literal

from hlq_ls_plugin.forms.config import Form

QUEUE_VERSION = "hlq-queue"  # the model version of the empty predictions that order the work
LABELS_VERSION = "hlq-labels"
OUR_VERSIONS = (QUEUE_VERSION, LABELS_VERSION)
MARKER = "hlq_machine_label"  # begins the id of each region that we write

# The API trims nested objects with this one flat list.
FIELDS = (
    "id,updated_at,overlap,total_annotations,annotations,predictions,draft_exists,result,"
    "completed_by,was_cancelled,ground_truth,updated_by,lead_time,parent_prediction"
)
OUTLINE_FIELDS = "id,data,updated_at,total_annotations,cancelled_annotations"
UNREAD = 0  # the id of what we have written and not read back

RawTask = dict[str, Any]
Source = Literal["person", "skip", "ours", "other model"]


@dataclass(frozen=True, slots=True)
class Annotation:
    id: int
    author: int | None
    source: Source
    label: str | None
    ground_truth: bool = False
    seconds: float | None = None
    has_draft: bool = False
    is_blind: bool = True  # False if the form was pre-filled
    updated_at: str = ""


@dataclass(frozen=True, slots=True)
class Prediction:
    id: int
    version: str
    label: str | None
    score: float | None
    is_our_label: bool = False


@dataclass(frozen=True, slots=True)
class Task:
    id: int
    updated_at: str = ""
    overlap: int = 1
    annotations: tuple[Annotation, ...] = ()
    predictions: tuple[Prediction, ...] = ()
    has_draft: bool = False
    is_declined: bool = False  # someone has deleted our annotation
    is_miscounted: bool = False  # the server died before it had counted our annotation
    is_unreadable: bool = False  # the server cannot send its data

    @property
    def is_unlabelled(self) -> bool:
        return all(annotation.source == "skip" for annotation in self.annotations)

    @property
    def is_writable(self) -> bool:
        """Whether a machine annotation would be the task's only label, and in nobody's way."""
        return self.is_unlabelled and not (self.has_draft or self.is_declined)

    @property
    def label_predictions(self) -> list[Prediction]:
        return [prediction for prediction in self.predictions if prediction.is_our_label]

    def annotations_by(self, source: Source) -> list[Annotation]:
        return [annotation for annotation in self.annotations if annotation.source == source]

    def predictions_of(self, version: str) -> list[Prediction]:
        return [prediction for prediction in self.predictions if prediction.version == version]


def parse_task(raw: RawTask, form: Form | None, is_written: bool) -> Task:
    """`is_written` is whether our own record says that this run gave the task a label.

    Without a form, labels are not read, and our answers to every question count as ours.
    """

    def label(item: dict[str, Any]) -> str | None:
        return form.questions.label_in(item.get("result"), raw["data"]) if form else None

    def may_be_ours(item: dict[str, Any]) -> bool:
        other_questions = form.also_needed if form else ()
        return is_written and all(r.get("from_name") not in other_questions for r in _regions(item))

    drafted = {draft.get("annotation") for draft in raw["drafts"]}
    annotations = [
        Annotation(
            id=annotation["id"],
            author=_user_id(annotation["completed_by"]),
            source=_source(annotation, may_be_ours(annotation)),
            label=label(annotation),
            ground_truth=annotation["ground_truth"],
            seconds=annotation["lead_time"],
            has_draft=annotation["id"] in drafted,
            is_blind=not any(map(_was_prefilled, _regions(annotation))),
            updated_at=annotation.get("updated_at", ""),
        )
        for annotation in sorted(raw["annotations"], key=lambda annotation: annotation["id"])
    ]
    predictions = [
        Prediction(
            id=prediction["id"],
            version=prediction["model_version"] or "",
            label=label(prediction),
            score=_score(prediction),
            is_our_label=prediction["model_version"] == LABELS_VERSION and may_be_ours(prediction),
        )
        for prediction in raw["predictions"]
    ]
    return Task(
        raw["id"],
        raw["updated_at"],
        raw["overlap"],
        tuple(annotations),
        tuple(predictions),
        has_draft=bool(drafted),
        is_declined=raw.get("declined", False),
        is_miscounted=raw.get("miscounted", False),
        is_unreadable=raw.get("unreadable", False),
    )


def was_labelled_here(raw: RawTask) -> bool:
    """Whether the server's own links show that hlq labelled the task in this project.

    An import keeps a result's marker, but never an annotation's link to its prediction.
    """
    ours = {p["id"] for p in raw["predictions"] if p["model_version"] == LABELS_VERSION}
    by_machine = [a for a in raw["annotations"] if _source(a, False) == "other model"]
    return bool(ours) and all(annotation["parent_prediction"] in ours for annotation in by_machine)


def marked(result: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The browser would merge regions that share an id."""
    return [{**r, "id": f"{MARKER}_{i}" if i else MARKER} for i, r in enumerate(result)]


def with_prediction(raw: RawTask, prediction: dict[str, Any]) -> RawTask:
    return {**raw, "predictions": [*raw["predictions"], {"id": UNREAD, **prediction}]}


def with_conversion(raw: RawTask, outline: RawTask) -> RawTask:
    """A task whose only annotation has just been made from our prediction."""
    ours = next(p for p in raw["predictions"] if p["model_version"] == LABELS_VERSION)
    blank = ("completed_by", "was_cancelled", "ground_truth", "updated_by", "lead_time")
    annotation = {"id": UNREAD, "result": ours["result"], **dict.fromkeys(blank)}
    return {**raw, **outline, "annotations": [{**annotation, "parent_prediction": ours["id"]}]}


def _source(annotation: dict[str, Any], may_be_ours: bool) -> Source:
    if annotation["was_cancelled"]:
        return "skip"
    regions = _regions(annotation)
    # A person's edit keeps our marker, but leaves at least one of these traces.
    if annotation["updated_by"] is not None or annotation["lead_time"] is not None:
        return "person"
    # The answer "none of these" has no region to carry the marker.
    if all(_is_marked(region) and "origin" not in region for region in regions):
        return "ours" if may_be_ours and not annotation["ground_truth"] else "other model"
    is_converted = annotation["parent_prediction"] is not None and not annotation["ground_truth"]
    return "other model" if is_converted else "person"


def _score(prediction: dict[str, Any]) -> float | None:
    """A model may score only its regions. It is then as sure as of the least sure one."""
    if prediction["score"] is not None:
        return prediction["score"]
    scores = [region.get("score") for region in _regions(prediction)]
    return min((score for score in scores if isinstance(score, int | float)), default=None)


def _regions(item: dict[str, Any]) -> list[dict[str, Any]]:
    result = item.get("result")
    return [r for r in result if isinstance(r, dict)] if isinstance(result, list) else []


def _is_marked(region: dict[str, Any]) -> bool:
    return str(region.get("id")).startswith(MARKER)


def _was_prefilled(region: dict[str, Any]) -> bool:
    return _is_marked(region) or str(region.get("origin")).startswith("prediction")


def _user_id(user: Any) -> int | None:
    return user["id"] if isinstance(user, dict) else user
