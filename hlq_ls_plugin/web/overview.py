"""What the sections of a project's page show. A new section adds its values here."""

from typing import Any

import numpy as np

from hlq_ls_plugin.campaign.state.records import Settings
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.reporting import breakdown
from hlq_ls_plugin.reporting.history import History
from hlq_ls_plugin.reporting.results import Results, ShownTask
from hlq_ls_plugin.reporting.status import Status
from hlq_ls_plugin.web.chart import chart
from hlq_ls_plugin.web.dots import Legend

MAX_CLASSES = 200
SECOND_LOOKS = 4


def overview(store: Store, status: Status, results: Results | None) -> dict[str, Any]:
    options = store.get(Settings).options()
    values = {"status": status, "options": options, "results": results}
    if results is None:
        return values
    classes = breakdown.classes(results)
    second_look = results.doubtful_first(results.doubted("learner", "person"))
    return values | {
        "findings": results.findings,
        "chart": chart(store.get(History), status, options.budget),
        "legend": Legend.of(results),
        "placed": int(np.count_nonzero(results.outcome.cluster > 0)),
        "classes": classes[:MAX_CLASSES],
        "more_classes": max(len(classes) - MAX_CLASSES, 0),
        "promisable": results.labels.promisable(),
        "pairs": breakdown.commonest_pairs(results),
        "second_look": results.shown(second_look[:SECOND_LOOKS]),
        "second_looks": len(second_look),
        "clusters": breakdown.clusters(results),
    }


def tip(task: ShownTask, image: str | None) -> dict[str, Any]:
    """What the map says of a task."""
    return {"text": task.text, "label": task.label, "source": task.source, "image": image}
