"""A logistic model that weighs several pieces of evidence for each task's class.

A class's log-odds are a weighted sum of terms. A class that no term speaks of has log-odds 0, so
the work grows with the terms, and not with the classes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.advice.parameters import STACK, Prior

MAX_LOG_ODDS = 50


@dataclass(frozen=True)
class Term:
    """Adds `value` times a weight to the log-odds of the class `code` for the task `row`."""

    row: Ints
    code: Ints
    value: Floats
    prior: Prior
    group: Ints | None = None  # each group has a weight of its own

    @property
    def groups(self) -> Ints:
        return np.zeros(len(self.row), np.intp) if self.group is None else self.group


class Stack:
    def __init__(self, terms: list[Term], labels: Ints, weight: Floats, classes: int) -> None:
        """Fits the terms' weights to `labels`, of which each counts as `weight` answers."""
        self._terms, self._shape = terms, (len(labels), classes)
        sizes = [term.groups.max(initial=0) + 1 for term in terms]
        self._starts = np.cumsum([0, *sizes])
        self._row, self._code, self._value = (
            np.concatenate([getattr(term, name) for term in terms])
            for name in ("row", "code", "value")
        )
        self._column = np.concatenate(
            [start + term.groups for start, term in zip(self._starts, terms, strict=False)]
        )
        mean, spread = np.repeat([term.prior for term in terms], sizes, axis=0).T
        self._weights = self._fitted(labels, weight, mean, spread)

    def added(self, index: int) -> Floats:
        """The log-odds that each entry of one term adds."""
        term = self._terms[index]
        return term.value * self._weights[self._starts[index] + term.groups]

    def chances(self) -> sparse.csr_array:
        """Tasks by classes, for the classes that a term speaks of."""
        added = self._value * self._weights[self._column]
        table = sparse.csr_array((added, (self._row, self._code)), self._shape)
        row = np.repeat(np.arange(self._shape[0]), np.diff(table.indptr))
        odds, totals = self._odds(table.data, row, self._shape[0])
        table.data = odds / totals[row]
        return table

    def _odds(self, log_odds: Floats, row: Ints, rows: int) -> tuple[Floats, Floats]:
        """Each entry's odds, and each row's total over all the classes."""
        odds = np.exp(np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS))
        unspoken = self._shape[1] - np.bincount(row, minlength=rows)
        return odds, np.add(unspoken, np.bincount(row, odds, rows))

    def _fitted(self, labels: Ints, weight: Floats, mean: Floats, spread: Floats) -> Floats:
        """The likeliest weights, under normal priors."""
        used, classes = weight[self._row] > 0, self._shape[1]
        keys = self._row[used].astype(np.int64) * classes + self._code[used]
        keys, entry = np.unique(keys, return_inverse=True)
        design = sparse.csr_array(
            (self._value[used], (entry, self._column[used])), (len(keys), len(mean))
        )
        tasks, row = np.unique(keys // classes, return_inverse=True)
        is_true, weight = keys % classes == labels[tasks][row], weight[tasks]
        # Steps in units of each weight's rough uncertainty need far fewer iterations.
        transposed = design.T.tocsr()
        unit = (spread**-2 + 0.1 * transposed.power(2) @ weight[row]) ** -0.5

        def loss(steps: Floats) -> tuple[float, Floats]:
            log_odds, shift = design @ (mean + unit * steps), unit * steps / spread
            odds, totals = self._odds(log_odds, row, len(tasks))
            surprise = weight @ np.log(totals) - (weight[row] * log_odds) @ is_true
            gradient = transposed @ (weight[row] * (odds / totals[row] - is_true))
            return surprise + shift @ shift / 2, unit * (gradient + shift / spread)

        options = {"maxiter": STACK.max_steps, "ftol": 1e-6}
        best = optimize.minimize(loss, 0 * mean, jac=True, method="L-BFGS-B", options=options)
        return mean + unit * best.x
