"""The lists of tasks that a page can open."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.reporting import breakdown
from hlq_ls_plugin.reporting.results import Results


@dataclass(frozen=True)
class Group:
    title: str
    order: str  # a sentence on which tasks come first
    rows: Ints


DOUBTFUL_FIRST = "The most doubtful labels come first."


def group(results: Results, kind: str, keys: list[str]) -> Group | None:
    """None if there is no such group, as when a link has outlived it."""
    if kind not in KINDS or len(keys) != KINDS[kind][0]:
        return None
    return KINDS[kind][1](results, *keys)


def _machine(results: Results) -> Group:
    rows = results.doubtful_first(np.flatnonzero(results.is_machine))
    return Group("Machine labels", "The least certain come first.", rows)


def _second_look(results: Results) -> Group:
    rows = results.doubtful_first(results.doubted("learner", "person"))
    return Group("Human labels worth a second look", DOUBTFUL_FIRST, rows)


def _class(results: Results, key: str) -> Group | None:
    names = results.outcome.names
    whole = [names.index(key)] if key in names else None
    codes = next((c for each, c in results.labels_of_class.items() if each.key == key), whole)
    if codes is None:
        return None
    rows = np.flatnonzero(np.isin(results.outcome.label, codes))
    return Group(results.labels.title(key), DOUBTFUL_FIRST, results.doubtful_first(rows))


def _cluster(results: Results, number: str) -> Group | None:
    if number not in [str(cluster.number) for cluster in results.findings.clusters]:
        return None
    rows = results.doubtful_first(np.flatnonzero(results.outcome.cluster == int(number)))
    order = "First come the tasks on which the audit found us wrong, then the most doubtful."
    return Group(f"Cluster {number}", order, _led_by(results.doubted("audit"), rows))


def _pair(results: Results, first: str, second: str) -> Group | None:
    if not (confused := breakdown.confused(results).get((first, second))):
        return None
    codes = [code for code, name in enumerate(results.outcome.names) if name in (first, second)]
    rows = results.doubtful_first(np.flatnonzero(np.isin(results.outcome.label, codes)))
    title = f"{results.labels.text(first)} or {results.labels.text(second)}"
    order = "First come the tasks that were given both labels, then the most doubtful with either."
    return Group(title, order, _led_by(np.array([*confused]), rows))


def _listed(results: Results, heading: str) -> Group | None:
    ids = results.status.task_lists.get(heading)
    return Group(heading, "", results.rows_of(ids)) if ids else None


def _led_by(leaders: Ints, rows: Ints) -> Ints:
    return rows[np.argsort(~np.isin(rows, leaders), kind="stable")]


# For each kind: how many keys name a group of it, and what makes the group.
KINDS: dict[str, tuple[int, Callable[..., Group | None]]] = {
    "machine": (0, _machine),
    "second-look": (0, _second_look),
    "class": (1, _class),
    "cluster": (1, _cluster),
    "pair": (2, _pair),
    "listed": (1, _listed),
}
