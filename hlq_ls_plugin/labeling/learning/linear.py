"""Linear ridge regression, for tags that follow a broad direction or a single word.

The kernel's space is shared by all options, and blurs both.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.kernel import solved_ridge


@dataclass(frozen=True)
class Features:
    of_tasks: Floats | sparse.csr_array
    ridge: float  # in units of an example's mean square norm


def linear_scores(features: Features, examples: Ints, targets: Mask) -> Floats:
    """Every task's score for each column of `targets`. An example's own answer is held out."""
    known = features.of_tasks[examples]
    gram = known @ known.T
    gram = (gram if isinstance(gram, np.ndarray) else gram.toarray()).astype(np.float32)
    scale = float(np.diag(gram).mean()) or 1.0
    gram += scale  # an intercept
    gram[np.diag_indices_from(gram)] += features.ridge * scale
    coefficients, residuals = solved_ridge(gram, targets)
    scores = features.of_tasks @ (known.T @ coefficients) + scale * coefficients.sum(axis=0)
    scores[examples] = targets - residuals
    return scores
