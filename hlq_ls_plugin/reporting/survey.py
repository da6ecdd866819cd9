"""Makes the findings from a labeler."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.campaign.observe.observer import Observer
from hlq_ls_plugin.campaign.observe.task_labeler import GONE, TaskLabeler
from hlq_ls_plugin.embeddings.images import decode_image
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.forms.content import addresses_in, text_in
from hlq_ls_plugin.forms.questions import Part
from hlq_ls_plugin.labeling import Result
from hlq_ls_plugin.reporting.findings import (
    Checked,
    Cluster,
    Example,
    Findings,
    Missed,
    Precision,
    QuestionFindings,
    Suspect,
    Team,
)
from hlq_ls_plugin.reporting.team import Names
from hlq_ls_plugin.trees import Node
from hlq_ls_plugin.trees.layout import flat_map
from hlq_ls_plugin.trees.neighbours import closeness

CLUSTERS = 24
EXAMPLES = 3
MAX_SUSPECTS = 20
EXAMPLE_CHARACTERS = 160
THUMBNAIL_SIDE = 64
EPSILONS = (0.01, 0.02, 0.05, 0.1)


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
        draws, wrong = (
            np.bincount(self._cluster_of[rows], minlength=len(self._clusters)).tolist()
            for rows in (estimates.checked_rows, estimates.wrong_rows)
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
            costs=[
                (epsilon, labeler.forecast(epsilon))
                for epsilon in sorted({*EPSILONS, labeler.promise.epsilon})
            ],
            tree=self._branch(self._tree.root),
            clusters=[
                Cluster(
                    number=index + 1,
                    draws=draws[index],
                    wrong=wrong[index],
                    examples=[self._example(row) for row in self._central(cluster)],
                )
                for index, cluster in enumerate(self._clusters)
            ],
            suspects=[
                Suspect(**vars(self._example(s.row)), label=s.label, suggested=s.suggested)
                for s in estimates.suspects[:MAX_SUSPECTS]
            ],
            questions=self._by_question(result),
        )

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
        human, machine = Counter[Part](), Counter[Part]()
        for counts, among in ((human, result.by_human), (machine, result.by_machine)):
            for label, count in Counter(result.labels[among].tolist()).items():
                counts.update(dict.fromkeys(questions.split(label), count))
        return [
            QuestionFindings(
                name=name,
                draws=len(checks),
                wrong=sum(guess.get(name) != answer.get(name) for guess, answer in checks),
                options=[
                    (part[1], human[part], machine[part])
                    for part, _ in (human + machine).most_common()
                    if part[0] == name
                ],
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

    def _central(self, cluster: Node) -> Ints:
        rows = self._tree.rows(cluster)[:: cluster.size // 500 + 1]
        rows = rows[self.model.task_ids[rows] != GONE]
        nearness = closeness(cluster.centre[None], self._tree.points[rows])[0]
        return rows[np.argsort(-nearness)[:EXAMPLES]]

    def _example(self, row: int) -> Example:
        task, form = int(self.model.task_ids[row]), self._observer.form
        if task not in self._examples:
            data = next(self._observer.cache.data([task]), {})
            images = [a for s in form.shown if s.tag == "Image" for a in addresses_in(data, s)]
            words = [shown for shown in form.shown if shown.tag != "Image"]
            self._examples[task] = Example(
                task=task,
                text=text_in(data, words)[:EXAMPLE_CHARACTERS],
                image=self._thumbnail(task, images[0]) if images else None,
            )
        return self._examples[task]

    def _thumbnail(self, task: int, address: str) -> str | None:
        jpeg = io.BytesIO()
        try:
            content = self._observer.media.download(task, address)
            decode_image(content, THUMBNAIL_SIDE).save(jpeg, "JPEG")
        except HlqError:
            return None
        return base64.b64encode(jpeg.getvalue()).decode()
