"""The pages: self-contained HTML with no scripts and no outside assets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.reporting.findings import Cluster, Findings
from hlq_ls_plugin.reporting.outcome import AUTO, HUMAN, Outcome
from hlq_ls_plugin.reporting.status import Status, load_status
from hlq_ls_plugin.web.picture import colour, map_png

MAX_CLASSES = 100

TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
TEMPLATES.filters["count"] = "{:,}".format
TEMPLATES.filters["percent"] = lambda share: f"{100 * share:.3g}%"


def index_page(statuses: Sequence[Status]) -> str:
    return TEMPLATES.get_template("index.html").render(statuses=statuses, live=True)


def project_page(store: Store, project_id: int, server_url: str, live: bool = False) -> str:
    status, outcome = load_status(store, project_id), Outcome.load(store)
    findings = store.get(Findings)
    details = {}
    if outcome and findings.clusters and status.tasks:
        details = {
            "findings": findings,
            "map": map_png(outcome),
            "classes": _classes(outcome, findings),
            "clusters": {card.number: _cluster(outcome, card) for card in findings.clusters},
        }
    data_manager = f"{server_url}/projects/{project_id}/data"
    page = TEMPLATES.get_template("project.html")
    return page.render(status=status, data_manager=data_manager, live=live, **details)


def _classes(outcome: Outcome, findings: Findings) -> list[dict[str, Any]]:
    human, machine = (
        np.bincount(outcome.label[outcome.source == source], minlength=len(outcome.names) + 1)
        for source in (HUMAN, AUTO)
    )
    code_of = {name: code for code, name in enumerate(outcome.names)}
    rows: list[dict[str, Any]] = [
        {
            "name": name,
            "colour": colour(code := code_of.get(name, -1)),
            "human": int(human[code]),
            "machine": int(machine[code]),
            "missed": findings.missed.get(name),
            "precision": findings.precision.get(name),
        }
        for name in {*outcome.names, *findings.precision}
    ]
    return sorted(rows, key=lambda row: (-row["human"] - row["machine"], row["name"]))[:MAX_CLASSES]


def _cluster(outcome: Outcome, card: Cluster) -> dict[str, Any]:
    inside = outcome.cluster == card.number
    labels = outcome.label[inside & (outcome.label >= 0)]
    top = int(np.bincount(labels).argmax()) if len(labels) else -1
    return {
        **vars(card),
        "size": int(inside.sum()),
        "human": int((outcome.source[inside] == HUMAN).sum()),
        "label": outcome.names[top] if len(labels) else None,
        "share": float((labels == top).mean()) if len(labels) else None,
        "colour": colour(top),
    }
