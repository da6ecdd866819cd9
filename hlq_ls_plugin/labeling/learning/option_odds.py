"""Turns the scores of several models into each option's odds.

A model's vote for an option is the option's score less that of leaving its question empty. The
log-odds are a weighted sum of the votes, plus a bias. Each question has its own weights and each
option its own bias, fitted to held-out scores and drawn towards what all of them share.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.learning.parameters import PARTS

MAX_LOG_ODDS = 40  # their exponentials must fit a float32


class OptionOdds:
    def __init__(
        self, questions: Ints, held_out: list[Floats], chosen: Mask, advice: int = 0
    ) -> None:
        """`questions` numbers each option's question.

        `held_out` has a table for each model, the kernel's first. Like `chosen`, it has a row for
        each answer and a column for each option. The last `advice` tables come from advisers.
        """
        self._learners = len(held_out) - advice
        self.questions, self._order = questions, np.argsort(questions, kind="stable")
        self._starts = np.unique(questions[self._order], return_index=True)[1]
        is_tag = np.bincount(questions) == 1
        self.may_be_empty: Mask = is_tag | (self.by_question(chosen) == 0).any(axis=0)
        sample = slice(None, None, len(chosen) // PARTS.max_fitted + 1)
        self._fit(self._votes([scores[sample] for scores in held_out]), chosen[sample])

    def by_question(self, values: NDArray[Any]) -> NDArray[Any]:
        """A table of tasks by options, summed over the options of each question."""
        return np.add.reduceat(values[:, self._order], self._starts, axis=1)

    def log_odds(self, scores: list[Floats]) -> Floats:
        """For each task and option, against the empty answer where there may be one."""
        return self._weighted(self._votes(scores))

    def totals(self, log_odds: Floats) -> Floats:
        """For each task and question, the sum of the odds of all its answers."""
        return self.by_question(np.exp(log_odds)) + self.may_be_empty

    def chance(self, log_odds: Floats, option: int) -> Floats:
        """Each task's chance of having one option."""
        question = self.questions[option]
        total = np.exp(log_odds[:, self.questions == question], dtype=float).sum(axis=1)
        return np.exp(log_odds[:, option], dtype=float) / (total + self.may_be_empty[question])

    def _votes(self, scores: list[Floats]) -> Floats:
        """The kernel's vote, how each other model's differs from it, then the advisers'."""
        empty = ((1 - self.by_question(table)) * self.may_be_empty for table in scores)
        votes = np.array([a - b[:, self.questions] for a, b in zip(scores, empty, strict=True)])
        votes[1 : self._learners] -= votes[0]
        return votes

    def _weighted(self, votes: Floats) -> Floats:
        log_odds = np.einsum("mto,mo->to", votes, self.weights) + self._bias
        return np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS)

    def _fit(self, votes: Floats, chosen: Mask) -> None:
        """The likeliest weights and biases. Each parameter has a standard normal prior."""
        everything = np.ones((len(self.questions), 1))
        in_question = sparse.eye(len(self._starts), format="csr")[self.questions]
        shared, own = PARTS.weight_spreads
        to_weights = sparse.hstack([shared * everything, own * in_question], format="csr")
        shared, own = PARTS.bias_spreads
        to_bias = sparse.hstack([shared * everything, own * sparse.eye(len(everything))])
        basis = sparse.block_diag([*[to_weights] * len(votes), to_bias], format="csr")
        transposed = basis.T
        prior = np.zeros((len(votes) + 1, 1))
        prior[: self._learners, 0] = PARTS.prior_weights[: self._learners]

        def loss(parameters: Floats) -> tuple[float, Floats]:
            values = (prior + (basis @ parameters).reshape(len(prior), -1)).astype(np.float32)
            self.weights, self._bias = values[:-1], values[-1]
            log_odds = self._weighted(votes)
            totals = self.totals(log_odds)
            surprise = np.log(totals).sum(dtype=float) - log_odds[chosen].sum(dtype=float)
            excess = np.exp(log_odds) / totals[:, self.questions] - chosen
            gradient = np.append(np.einsum("mto,to->mo", votes, excess), excess.sum(axis=0))
            return surprise + parameters @ parameters / 2, transposed @ gradient + parameters

        start, options = np.zeros(basis.shape[1]), {"maxiter": PARTS.max_steps}
        loss(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
