"""Makes the findings from a labeler."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.campaign.observe.observer import Observer
from hlq_ls_plugin.campaign.observe.task_labeler import GONE, TaskLabeler
from hlq_ls_plugin.labeling import Result
from hlq_ls_plugin.reporting import previews
from hlq_ls_plugin.reporting.findings import (
    Checked,
    Cluster,
    Doubt,
    Example,
    Findings,
    Missed,
    Precision,
    QuestionFindings,
    Suspect,
    Team,
)
from hlq_ls_plugin.reporting.prices import forecast_prices
from hlq_ls_plugin.reporting.team import Names
from hlq_ls_plugin.trees import Node
from hlq_ls_plugin.trees.layout import flat_map
from hlq_ls_plugin.trees.neighbours import closeness

CLUSTERS = 24
EXAMPLES = 3
MAX_SUSPECTS = 20


class Survey:
    """Makes findings about one labeler, and keeps those that answers cannot change."""

    def __init__(self, observer: Observer, model: TaskLabeler, names: Names) -> None:
        self._observer, self.model, self._names = observer, model, names
        self._tree = model.labeler.tree
        self._clusters = self._tree.top_clusters(CLUSTERS)
        self._cluster_of = self._tree.membership(self._clusters)
        self._examples: dict[int, Example] = {}

    def places(self, ids: Sequence[int]) -> tuple[Ints, Floats]:
        """Each task's cluster and position on the map; -1 and NaN if it has no vector."""
        rows = np.array([self.model.row_of.get(task, -1) for task in ids], np.intp)
        return (
            np.where(rows >= 0, self._cluster_of[rows] + 1, -1),
            np.where(rows[:, None] >= 0, self._map[rows], np.nan).astype(np.float16),
        )

    def findings(self, result: Result) -> Findings:
        labeler = self.model.labeler
        estimates = labeler.estimates()
        if self._observer.form.questions.has_regions:  # its classes are only "right" and "wrong"
            estimates = replace(estimates, precision={}, missed={}, suspects=[])
        draws, wrong = (
            np.bincount(self._cluster_of[rows], minlength=len(self._clusters)).tolist()
            for rows in map(np.unique, (estimates.checked_rows, estimates.wrong_rows))
        )
        team = asdict(estimates.team)
        for annotator in team["annotators"]:
            annotator["name"] = self._names.of(annotator["id"])
        return Findings(
            team=Team(**team),
            audit=Checked(draws=estimates.checked, wrong=estimates.wrong),
            precision={
                str(name): Precision(**asdict(found)) if found else None
                for name, found in estimates.precision.items()
            },
            missed={str(name): Missed(**asdict(m)) for name, m in estimates.missed.items()},
            prices=forecast_prices(labeler, self._observer.options),
            tree=self._branch(self._tree.root),
            clusters=[
                Cluster(
                    number=index + 1,
                    draws=draws[index],
                    wrong=wrong[index],
                    examples=[self._example(row) for row in self._typical(cluster, result)],
                )
                for index, cluster in enumerate(self._clusters)
            ],
            suspects=[
                Suspect(**vars(self._example(s.row)), label=s.label, suggested=s.suggested)
                for s in estimates.suspects[:MAX_SUSPECTS]
            ],
            doubts=list(self._doubts(estimates.wrong_rows, result)),
            questions=self._by_question(result),
        )

    def _doubts(self, wrong_rows: Ints, result: Result) -> Iterator[Doubt]:
        labeler, verdicts = self.model.labeler, self._observer.verdicts
        draws, has_regions = labeler.draws(), self._observer.form.questions.has_regions
        guesses = dict(zip(draws.row.tolist(), draws.guess.tolist(), strict=True))
        for row in np.unique(wrong_rows).tolist():
            task, guess = int(self.model.task_ids[row]), labeler.classes[guesses[row]]
            yield Doubt(task=task, other=None if has_regions else str(guess), by="audit")
        for row in np.flatnonzero(result.by_human).tolist():
            verdict = verdicts[task := int(self.model.task_ids[row])]
            given = {answer.label for answer in (*verdict.answers, verdict.second) if answer}
            for other in given - {None}:
                if not self._observer.agree(other, result.labels[row]):
                    yield Doubt(task=task, other=other, by="person")

    def _by_question(self, result: Result) -> list[QuestionFindings]:
        questions, labeler = self._observer.form.questions, self.model.labeler
        if not questions.has_parts:
            return []
        draws = labeler.draws()
        checks = [
            (questions.answers(labeler.classes[guess]), questions.answers(result.labels[row]))
            for row, guess in zip(draws.row, draws.guess, strict=True)
            if result.by_human[row]
        ]
        return [
            QuestionFindings(
                name=name,
                draws=len(checks),
                wrong=sum(guess.get(name) != answer.get(name) for guess, answer in checks),
            )
            for name in questions.by_name
        ]

    @cached_property
    def _map(self) -> Floats:
        return flat_map(self._tree)

    def _branch(self, node: Node) -> Any:
        if node in self._clusters:
            return self._clusters.index(node) + 1
        return [self._branch(child) for child in node.children]

    def _typical(self, cluster: Node, result: Result) -> Ints:
        """The most central tasks among those that have the cluster's commonest label."""
        rows = self._tree.rows(cluster)
        rows = rows[self.model.task_ids[rows] != GONE]
        labelled = rows[(result.by_human | result.by_machine)[rows]]
        if counts := Counter(result.labels[labelled].tolist()):
            rows = labelled[result.labels[labelled] == max(sorted(counts), key=counts.__getitem__)]
        rows = rows[:: len(rows) // 500 + 1]
        nearness = closeness(cluster.centre[None], self._tree.points[rows])[0]
        return rows[np.argsort(-nearness)[:EXAMPLES]]

    def _example(self, row: int) -> Example:
        task, form = int(self.model.task_ids[row]), self._observer.form
        if task not in self._examples:
            data = next(self._observer.cache.data([task]), {})
            address = previews.image_in(form, data)
            jpeg = previews.thumbnail(self._observer.media, task, address) if address else None
            image = base64.b64encode(jpeg).decode() if jpeg else None
            self._examples[task] = Example(task=task, image=image)
        return self._examples[task]
