"""A hierarchy of clusters, grown by any split rule."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints

# (one cluster's points, its depth, the tree's seed) -> the child that each point goes to
SplitRule = Callable[[Floats, int, int], Ints]


def sample_of(points: Floats, size: int, seed: int) -> Floats:
    """At most `size` of the points: enough to place a cut, whatever the cluster's size."""
    if len(points) <= size:
        return points
    return points[np.random.default_rng([seed, len(points)]).choice(len(points), size, False)]


def split(points: Floats, rows: Ints, rule: SplitRule, depth: int, seed: int) -> list[Ints]:
    """The children of the cluster `rows`, or none if its points are all the same."""
    members = points[rows]
    child = rule(members, depth, seed)
    if child.min() == child.max():
        # A rule that looks at a sample can miss the few points that differ.
        child = (members != members[0]).any(axis=1).astype(np.intp)
    children = [rows[child == index] for index in np.flatnonzero(np.bincount(child))]
    return children if len(children) > 1 else []


@dataclass(eq=False)
class Node:
    """A cluster. Its tasks are `tree.order[start:stop]`."""

    start: int
    stop: int
    depth: int
    children: list["Node"] = field(default_factory=list)
    centre: Floats = field(init=False)
    scatter: float = field(init=False)  # sum of squared distances to the centre

    @property
    def size(self) -> int:
        return self.stop - self.start


class Tree:
    """Splits clusters until none has more than `leaf_size` distinct points."""

    def __init__(self, points: Floats, rule: SplitRule, leaf_size: int, seed: int = 0) -> None:
        self.points, self.rule = points, rule
        self.order = np.arange(len(points))
        self.root = Node(0, len(points), depth=0)
        nodes = [self.root]
        for node in nodes:
            if node.size > leaf_size:
                self._divide(node, split(points, self.rows(node), rule, node.depth, seed))
                nodes += node.children
        for node in reversed(nodes):
            self._measure(node)
        self.leaves = list(self.descend(lambda node: True))
        self.leaf_of = self.membership(self.leaves)

    @cached_property
    def original(self) -> Ints:
        """For each task, the first one that has exactly the same point."""
        hashes = np.array([hash(point.tobytes()) for point in self.points])
        _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
        return first[group]

    def rows(self, node: Node) -> Ints:
        return self.order[node.start : node.stop]

    def descend(self, goes_deeper: Callable[[Node], bool]) -> Iterator[Node]:
        """The partition reached by opening every cluster that `goes_deeper`, left to right."""
        stack = [self.root]
        while stack:
            node = stack.pop()
            if node.children and goes_deeper(node):
                stack += reversed(node.children)
            else:
                yield node

    def top_clusters(self, wanted: int) -> list[Node]:
        """A partition into about `wanted` clusters, opening the most scattered first."""
        tiebreak = count()
        heap = [(0.0, next(tiebreak), self.root)]
        leaves: list[Node] = []
        while heap and len(heap) + len(leaves) < wanted:
            node = heapq.heappop(heap)[2]
            if not node.children:
                leaves.append(node)
            for child in node.children:
                heapq.heappush(heap, (-child.scatter, next(tiebreak), child))
        return sorted(leaves + [node for *_, node in heap], key=lambda node: node.start)

    def membership(self, partition: list[Node]) -> Ints:
        """For each task, the position of its cluster in a left-to-right `partition`."""
        index = np.empty(len(self.order), np.int32)
        index[self.order] = np.repeat(np.arange(len(partition)), [c.size for c in partition])
        return index

    def _divide(self, node: Node, children: list[Ints]) -> None:
        start = node.start
        for rows in children:
            self.order[start : start + len(rows)] = rows
            node.children.append(Node(start, start + len(rows), node.depth + 1))
            start += len(rows)

    def _measure(self, node: Node) -> None:
        if node.children:
            parts = np.array([child.centre for child in node.children])
            sizes = np.array([child.size for child in node.children], parts.dtype)
            within = sum(child.scatter for child in node.children)
        else:
            parts = self.points[self.rows(node)]
            sizes, within = np.ones(node.size, parts.dtype), 0.0
        node.centre = sizes @ parts / node.size
        node.scatter = within + float(sizes @ np.square(parts - node.centre).sum(axis=1))
