"""Our two tabs in the Data Manager."""

from collections.abc import Collection
from typing import Any

from hlq_ls_plugin.studio.filters import all_of, predicted_by, where
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, QUEUE_VERSION

QUEUE_TAB, REVIEW_TAB = "hlq: queue", "hlq: review"
FILTERS = {
    QUEUE_TAB: [predicted_by(QUEUE_VERSION), where("total_annotations", "equal", 0)],
    REVIEW_TAB: [predicted_by(LABELS_VERSION)],
}
HIDDEN_COLUMNS = (
    *("inner_id", "completed_at", "cancelled_annotations", "total_predictions", "annotations_ids"),
    *("predictions_model_versions", "predictions_results", "file_upload", "storage_filename"),
    *("created_at", "updated_at", "updated_by", "avg_lead_time", "draft_exists"),
)


def show_tabs(project: Project, titles: Collection[str]) -> None:
    """Make `titles` the only tabs of ours. Both sort by score, lowest first."""
    views = project.studio.sdk.views.list(project=project.id)
    present = {view.id: (view.data or {}).get("title") for view in views}
    if titles and not views:
        # Label Studio shows its own first tab only until another one is saved.
        _add(project, {"title": "Default"})
    for view_id, title in present.items():
        if title in FILTERS and title not in titles:
            project.studio.sdk.views.delete(str(view_id))
    for title in sorted(set(titles) - set(present.values())):
        filters = all_of(*FILTERS[title])
        _add(project, {"title": title, "filters": filters, "ordering": ["tasks:predictions_score"]})


def _add(project: Project, data: dict[str, Any]) -> None:
    hidden = [f"tasks:{column}" for column in HIDDEN_COLUMNS]
    layout = {
        "type": "list",
        "target": "tasks",
        "hiddenColumns": {"explore": hidden, "labeling": hidden},
    }
    project.studio.sdk.views.create(project=project.id, data=layout | data)
