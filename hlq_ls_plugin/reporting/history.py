"""How the provable error has fallen as answers came in."""

from collections.abc import Iterator

from hlq_ls_plugin.campaign.state.records import Record

MAX_POINTS = 400


class History(Record):
    points: list[tuple[int, float]] = []  # the answers so far, and the epsilon that they proved

    def after(self, answers: int, provable: float) -> "History":
        """The latest point is always kept, and earlier ones stay evenly spread."""
        step = 2 ** (answers // MAX_POINTS).bit_length()
        first_in_step = {p[0] // step: p for p in reversed(self.points) if p[0] < answers}
        return History(points=[*sorted(first_in_step.values()), (answers, provable)])

    def lowest(self, epsilon: float) -> Iterator[tuple[int, float]]:
        """The lowest so far. It starts afresh where a proof of `epsilon` was lost."""
        best = 1.0
        for answers, share in self.points:
            best = share if best <= epsilon else min(best, share)
            yield answers, best
