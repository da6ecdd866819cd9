"""Versions of a benchmark set in which some classes are rare."""

import numpy as np
from cases import Case


def thinned(case: Case, share: float, count: int, rows: int, seed: int) -> tuple[Case, list]:
    """Cut `count` classes down to `share` of the rows each, keeping at most `rows` of the rest.

    The classes are random ones among those that are large enough, and never the largest.
    Returns the new case and those classes; none if the set has no such class.
    """
    rng = np.random.default_rng(seed)
    classes, sizes = np.unique(case.y, return_counts=True)
    is_large_enough = sizes >= share * np.minimum(rows, len(case.y) - sizes) / (1 - share)
    candidates = classes[is_large_enough & (classes != classes[sizes.argmax()])]
    chosen = rng.permutation(candidates)[: min(count, max(len(candidates) // 2, 1))]
    order = rng.permutation(len(case.y))
    rest = order[~np.isin(case.y[order], chosen)][:rows]
    each = round(share * len(rest) / (1 - share * len(chosen)))
    kept = np.sort(np.concatenate([rest, *(order[case.y[order] == c][:each] for c in chosen)]))
    return case.rows(kept), chosen.tolist()
