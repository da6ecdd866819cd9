"""The clusters, classes and examples that the report describes."""

import base64
import io
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, State
from hlq_ls_plugin.campaign.roster import GONE, Roster
from hlq_ls_plugin.campaign.standing import Standing
from hlq_ls_plugin.embeddings.images import decode_image
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.forms.content import field_in, text_in
from hlq_ls_plugin.labeling import estimates
from hlq_ls_plugin.trees import Node
from hlq_ls_plugin.trees.layout import flat_map
from hlq_ls_plugin.trees.neighbours import closeness

CLUSTERS = 24
EXAMPLES = 3
MAX_SUSPECTS = 20
EXAMPLE_CHARACTERS = 160
THUMBNAIL_SIDE = 64
EPSILONS = (0.01, 0.02, 0.05, 0.1)


class Findings:
    def __init__(self, standing: Standing, roster: Roster) -> None:
        self._standing, self.roster = standing, roster
        self._tree = roster.labeler.job.tree
        self._clusters = self._tree.top_clusters(CLUSTERS)
        self._cluster_of = self._tree.membership(self._clusters)
        self._examples: dict[int, dict[str, Any]] = {}

    def places(self, ids: Sequence[int]) -> State:
        """Each task's cluster and position on the map; -1 and NaN if it has no vector."""
        rows = np.array([self.roster.row_of.get(task, -1) for task in ids], np.intp)
        return {
            "cluster": np.where(rows >= 0, self._cluster_of[rows] + 1, -1),
            "place": np.where(rows[:, None] >= 0, self._map[rows], np.nan).astype(np.float16),
        }

    def gather(self) -> dict[str, Any]:
        labeler = self.roster.labeler
        answers, draws = labeler.job.answers, labeler.strategy.draws()

        def precision(among: Any) -> dict[str, Any] | None:
            found = estimates.precision(draws, answers, np.flatnonzero(among))
            return asdict(found) if found else None

        settled = answers.evidence[draws.row] >= 0
        wrong = settled & (answers.evidence[draws.row] != draws.guess)
        drawn_in = self._cluster_of[draws.row]
        suspects = estimates.out_of_place(self._tree, answers)[:MAX_SUSPECTS]
        return {
            "audit": {"draws": int(settled.sum()), "wrong": int(wrong.sum())},
            "precision": {
                name: precision(draws.guess == code) for code, name in enumerate(labeler.classes)
            },
            "costs": [
                (epsilon, labeler.forecast(epsilon))
                for epsilon in sorted({*EPSILONS, labeler.job.promise.epsilon})
            ],
            "tree": self._branch(self._tree.root),
            "clusters": [
                {
                    "number": index + 1,
                    "draws": int((settled & (drawn_in == index)).sum()),
                    "wrong": int((wrong & (drawn_in == index)).sum()),
                    "examples": [self._example(row) for row in self._central(cluster)],
                }
                for index, cluster in enumerate(self._clusters)
            ],
            "suspects": [
                {
                    **self._example(row),
                    "label": labeler.classes[answers.current[row]],
                    "neighbours": labeler.classes[code],
                }
                for row, code in suspects
            ],
        }

    @cached_property
    def _map(self) -> Floats:
        return flat_map(self._tree)

    def _branch(self, node: Node) -> Any:
        """The top of the tree as nested lists of cluster numbers."""
        if node in self._clusters:
            return self._clusters.index(node) + 1
        return [self._branch(child) for child in node.children]

    def _central(self, cluster: Node) -> Ints:
        rows = self._tree.rows(cluster)[:: cluster.size // 500 + 1]
        rows = rows[self.roster.task_ids[rows] != GONE]
        return rows[
            np.argsort(-closeness(cluster.centre[None], self._tree.points[rows])[0])[:EXAMPLES]
        ]

    def _example(self, row: int) -> dict[str, Any]:
        task = int(self.roster.task_ids[row])
        if task not in self._examples:
            data = next(self._standing.mirror.data([task]), {})
            images = [shown for shown in self._standing.form.shown if shown.tag == "Image"]
            words = [shown for shown in self._standing.form.shown if shown not in images]
            self._examples[task] = {
                "task": task,
                "text": text_in(data, words)[:EXAMPLE_CHARACTERS],
                "image": self._thumbnail(task, field_in(data, images[0].field)) if images else None,
            }
        return self._examples[task]

    def _thumbnail(self, task: int, address: Any) -> str | None:
        jpeg = io.BytesIO()
        try:
            content = self._standing.media.download(task, str(address))
            decode_image(content, THUMBNAIL_SIDE).save(jpeg, "JPEG")
        except HlqError:
            return None
        return base64.b64encode(jpeg.getvalue()).decode()
