"""What an adviser says about a task."""

from collections.abc import Mapping
from typing import NamedTuple


class Advice(NamedTuple):
    label: str | None  # None if it was asked, and gave none of the form's labels
    score: float | None = None


NO_ADVICE = Advice(None)
AdviceByTask = Mapping[int, Advice]
