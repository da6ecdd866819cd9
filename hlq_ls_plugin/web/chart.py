"""The chart of progress: the provable error against the answers given."""

import math
from dataclasses import dataclass

from hlq_ls_plugin.reporting.history import History
from hlq_ls_plugin.reporting.status import Status

LEVELS = (1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
MAX_STEPS = 5
TICK_ROOM = 7  # percent of the height that a label takes


@dataclass(frozen=True)
class Chart:
    """Places are percents of the plot, from its top left. The error's scale is logarithmic."""

    line: list[tuple[float, float]]
    lowest: list[tuple[float, float]]  # of the line so far
    target: float
    forecast: tuple[float, float, float] | None  # where the line may reach the target
    budget: float | None
    columns: dict[int, float]
    levels: dict[float, float]


def chart(history: History, status: Status, budget: int) -> Chart | None:
    if not (history.points and status.epsilon):
        return None
    ends = None
    if status.labels_to_go and status.forecast and status.forecast_range:
        ends = (status.forecast_range[0], status.forecast, status.forecast_range[1])
    widest = 1.04 * max(history.points[-1][0], ends[-1] if ends else 0, 20)
    floor = status.epsilon / 1.6

    def x(answers: float) -> float:
        return round(100 * answers / widest, 2)

    def y(share: float) -> float:
        return round(100 * math.log(max(share, floor)) / math.log(floor), 2)

    target = y(status.epsilon)
    return Chart(
        line=[(x(answers), y(share)) for answers, share in history.points],
        lowest=[(x(n), y(share)) for n, share in history.lowest(status.epsilon)],
        target=target,
        forecast=(x(ends[0]), x(ends[1]), x(ends[2])) if ends else None,
        budget=x(budget) if 0 < budget < widest else None,
        columns={answers: x(answers) for answers in range(0, int(widest), _step(widest))},
        levels={level: y(level) for level in LEVELS if y(level) < target - TICK_ROOM},
    )


def _step(widest: float) -> int:
    power = 10 ** math.floor(math.log10(widest / MAX_STEPS))
    return next(n * power for n in (1, 2, 5, 10) if n * power * MAX_STEPS >= widest)
