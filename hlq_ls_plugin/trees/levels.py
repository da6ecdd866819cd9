"""Levels whose diameters halve, as Definition 1 of the paper requires."""

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.trees.tree import SplitRule, split


def diameter(points: Floats) -> float:
    """The diameter of a ball that encloses the points, as in section 5.2."""
    return 2 * float(np.linalg.norm(points - points.mean(axis=0), axis=1).max())


def split_to_diameter(
    points: Floats, rows: Ints, limit: float, rule: SplitRule, seed: int
) -> list[Ints]:
    """Split the cluster `rows` until no part is wider than `limit`."""
    parts, stack = [], [(rows, 0)]
    while stack:
        rows, depth = stack.pop()
        too_wide = len(rows) > 1 and diameter(points[rows]) > limit
        children = split(points, rows, rule, depth, seed) if too_wide else []
        stack += [(child, depth + 1) for child in children]
        if not children:
            parts.append(rows)
    return parts
