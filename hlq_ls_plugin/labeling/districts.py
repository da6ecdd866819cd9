"""Clusters that each hold their own vote, which keeps the cost linear in the answers."""

from dataclasses import dataclass

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.trees import Tree
from hlq_ls_plugin.trees.neighbours import closeness

MAX_VOTERS = 1200
# Few residents leave seats for the answers across the border, but many districts are slow.
RESIDENTS = (400, 800)
RESIDENT_SHARE = 0.045  # of the answers, within that range
CANDIDATES = 6 * MAX_VOTERS
PROBES = 32
PROBE_SAMPLE = 50
SLICE_ROWS = 25_000


@dataclass(frozen=True)
class District:
    rows: Ints
    residents: Ints  # answers that always vote
    nearby: Ints  # answers that may fill the remaining seats

    def voters(self, space: Floats) -> Ints:
        """The residents, then the answers nearest to any part of the district."""
        seats = MAX_VOTERS - len(self.residents)
        if not 0 < seats < len(self.nearby):
            return np.concatenate([self.residents, self.nearby])[:MAX_VOTERS]
        parts = np.array_split(self.rows, min(PROBES, len(self.rows)))
        probes = np.array([space[p[:: len(p) // PROBE_SAMPLE + 1]].mean(axis=0) for p in parts])
        nearness = closeness(probes, space[self.nearby]) - np.square(probes).sum(1)[:, None] / 2
        nearest = np.argpartition(nearness.max(axis=0), -seats)[-seats:]
        return np.concatenate([self.residents, self.nearby[nearest]])


def districts(tree: Tree, answered: Mask) -> list[District]:
    """A partition of the tasks, in the tree's order."""
    in_order = tree.order[answered[tree.order]]
    if len(in_order) <= MAX_VOTERS:  # everyone votes everywhere; slices only share out the work
        slices = np.array_split(tree.order, len(tree.order) // SLICE_ROWS + 1)
        return [District(rows, in_order, in_order[:0]) for rows in slices]
    most = np.clip(RESIDENT_SHARE * len(in_order), *RESIDENTS)
    before = np.append(0, np.cumsum(answered[tree.order]))
    nodes = list(tree.descend(lambda node: before[node.stop] - before[node.start] > most))
    residents = [in_order[before[node.start] : before[node.stop]] for node in nodes]
    counts, centres = np.array(list(map(len, residents))), np.array([n.centre for n in nodes])
    found = []
    for index, near in enumerate(closeness(centres, centres)):
        others = np.argsort(-near)
        others = others[others != index]
        others = others[: np.searchsorted(np.cumsum(counts[others]), CANDIDATES) + 1]
        nearby = np.concatenate([in_order[:0], *(residents[other] for other in others)])
        found.append(District(tree.rows(nodes[index]), residents[index], nearby))
    return found
