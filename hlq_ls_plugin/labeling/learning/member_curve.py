"""How the members of a class thin out down its ranking, learnt from the answers at each depth."""

import numpy as np

from hlq_ls_plugin.arrays import Floats, Mask
from hlq_ls_plugin.labeling.learning.parameters import MISSES

BINS = 24

# Candidate curves. Below depth d lie tail * size * (1 + d / (scale * size)) ** -power members,
# and a share `floor` of the tasks at any depth are members that no ranking finds, such as slips.
_TAIL, _POWER, _FLOOR = (
    axis.reshape(-1, 1)
    for axis in np.meshgrid(
        np.geomspace(0.005, 50, 19), np.geomspace(0.2, 3, 6), np.geomspace(1e-8, 0.1, 16)
    )
)


class MemberCurve:
    """A posterior over the candidate curves, for a class that has about `size` tasks."""

    def __init__(self, depth: Floats, members: Mask, others: Mask, size: int) -> None:
        edges = np.append(0, np.geomspace(1, len(depth) + 1, BINS))
        self._depth, self._middles = depth, (edges[:-1] + edges[1:]) / 2
        self._bin = np.searchsorted(edges, depth, side="right") - 1
        size += MISSES.size_padding
        deeper = _TAIL * size * (1 + edges / (MISSES.scale * size)) ** -_POWER
        self._tail_odds = -np.diff(deeper) / np.diff(edges)
        self._odds = self._tail_odds + _FLOOR

        hits, blanks = self._counts(members), self._counts(others)
        log_likelihood = hits * np.log(self._odds) - (hits + blanks) * np.log1p(self._odds)
        weight = MISSES.answer_weight / (1 + hits / MISSES.clump)
        weight *= edges[:-1] / (edges[:-1] + MISSES.shallow_depth)
        log_posterior = log_likelihood @ weight + _log_prior(size / len(depth))
        self.posterior: Floats = np.exp(log_posterior - log_posterior.max())
        self.posterior /= self.posterior.sum()

    def chance(self, caution: float = 1) -> Floats:
        """For each task, the probability that it is a member.

        The curves are averaged as powers of `caution`. Below 1, a few gloomy ones count for less.
        """
        return self._for_each_task(self._odds, caution)

    def findable(self) -> Floats:
        """The part of that chance which is above the floor."""
        return self._for_each_task(self._tail_odds)

    def members_among(self, rows: Mask) -> Floats:
        """The expected count under each candidate curve."""
        return (self._odds / (1 + self._odds)) @ self._counts(rows)

    def _for_each_task(self, odds: Floats, caution: float = 1) -> Floats:
        in_bins = np.log(self.posterior @ (odds / (1 + self._odds)) ** caution) / caution
        return np.exp(np.interp(np.log1p(self._depth), np.log1p(self._middles), in_bins))

    def _counts(self, rows: Mask) -> Floats:
        return np.bincount(self._bin[rows], minlength=BINS).astype(float)


def _log_prior(share: float) -> Floats:
    """For a class that has `share` of the tasks."""
    priors = (
        (_TAIL, MISSES.prior_tail),
        (_POWER, MISSES.prior_power),
        (_FLOOR / share, MISSES.prior_scattered),
    )
    surprises = [np.log(values[:, 0] / median) / spread for values, (median, spread) in priors]
    return -np.square(surprises).sum(axis=0) / 2
