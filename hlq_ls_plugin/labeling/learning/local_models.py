"""One model for each cluster, which keeps the cost linear in the answers."""

from dataclasses import dataclass

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.parameters import LOCAL_MODELS
from hlq_ls_plugin.trees import Tree
from hlq_ls_plugin.trees.neighbours import closeness

SLICE_ROWS = 25_000


@dataclass(frozen=True)
class LocalModel:
    rows: Ints  # the tasks that it scores
    inside: Ints  # answered tasks that it is always fitted to
    outside: Ints  # answered tasks of nearby clusters, which fill any room that is left

    def examples(self, space: Floats) -> Ints:
        """The answers inside, then those outside that are nearest to any part of the cluster."""
        room = LOCAL_MODELS.max_examples - len(self.inside)
        if not 0 < room < len(self.outside):
            return np.concatenate([self.inside, self.outside])[: LOCAL_MODELS.max_examples]
        parts = np.array_split(self.rows, min(LOCAL_MODELS.anchors, len(self.rows)))
        samples = (part[:: len(part) // LOCAL_MODELS.anchor_sample + 1] for part in parts)
        anchors = np.array([space[sample].mean(axis=0) for sample in samples])
        nearness = closeness(anchors, space[self.outside]) - np.square(anchors).sum(1)[:, None] / 2
        nearest = np.argpartition(nearness.max(axis=0), -room)[-room:]
        return np.concatenate([self.inside, self.outside[nearest]])


def local_models(tree: Tree, answered: Mask) -> list[LocalModel]:
    """Models whose rows are a partition of the tasks, in the tree's order."""
    in_order = tree.order[answered[tree.order]]
    if len(in_order) <= LOCAL_MODELS.max_examples:  # one model would do; slices share out the work
        slices = np.array_split(tree.order, len(tree.order) // SLICE_ROWS + 1)
        return [LocalModel(rows, in_order, in_order[:0]) for rows in slices]
    most = np.clip(LOCAL_MODELS.inside_share * len(in_order), *LOCAL_MODELS.inside_range)
    before = np.append(0, np.cumsum(answered[tree.order]))
    nodes = list(tree.descend(lambda node: before[node.stop] - before[node.start] > most))
    inside = [in_order[before[node.start] : before[node.stop]] for node in nodes]
    counts, centres = np.array(list(map(len, inside))), np.array([n.centre for n in nodes])
    models = []
    for index, near in enumerate(closeness(centres, centres)):
        others = np.argsort(-near)
        others = others[others != index]
        others = others[: np.searchsorted(np.cumsum(counts[others]), LOCAL_MODELS.candidates) + 1]
        outside = np.concatenate([in_order[:0], *(inside[other] for other in others)])
        models.append(LocalModel(tree.rows(nodes[index]), inside[index], outside))
    return models
