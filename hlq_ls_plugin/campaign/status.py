"""Where a run stands, in numbers and in plain words."""

from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from hlq_ls_plugin.campaign.store import Store

PHASES = {
    "empty": "The project has no tasks yet. The run begins when some are imported.",
    "preparing": "Reading and embedding the tasks.",
    "labelling": 'People are labelling the tasks we chose. Annotators press "Label All Tasks".',
    "waiting": "Waiting for the last few answers that were asked for.",
    "writing": "The labels are certified, and are being written to Label Studio.",
    "review": "The machine labels are ready as predictions. `hlq apply` makes them annotations.",
    "finished": "Finished. Label Studio's own export is the complete data set.",
    "budget": "Stopped at the budget of human labels, with no machine label written.",
    "paused": "Paused. `hlq resume` carries on.",
    "undone": 'Undone. `hlq run`, or "Start Training" on the model, begins a new run.',
    "failed": "The run has stopped on an error.",
}
ENDED = ("review", "finished", "budget")
UNDER_WAY = ("empty", "preparing", "labelling", "waiting", "writing")
STALLED = "No process is driving this project. `hlq run` or `hlq serve` carries on from here."


@dataclass(frozen=True)
class Status:
    project: int
    phase: str
    title: str = ""
    tasks: int = 0
    human_labels: int = 0
    machine_labels: int = 0
    queued: int = 0
    forecast: int | None = None  # of all the human labels that the run will need
    epsilon: float | None = None
    delta: float | None = None
    promise: str = ""
    certificate: dict[str, Any] | None = None  # without its evidence
    waiting_for: list[int] = field(default_factory=list)
    unresolved: dict[str, list[int]] = field(default_factory=dict)  # task ids, by reason
    not_embedded: dict[str, list[int]] = field(default_factory=dict)
    agreement: float | None = None
    seconds_per_label: float | None = None
    notices: list[str] = field(default_factory=list)
    error: str = ""
    running: bool = False
    updated_at: str = ""

    @property
    def summary(self) -> str:
        return PHASES[self.phase]

    @property
    def warnings(self) -> list[str]:
        is_stalled = not self.running and self.phase in UNDER_WAY
        return self.notices + [STALLED] * is_stalled

    @property
    def task_lists(self) -> dict[str, list[int]]:
        """Tasks that the lead may want to look at, under headings."""
        lists = {
            "Waiting for an answer": self.waiting_for,
            **{f"Unresolved ({reason})": ids for reason, ids in self.unresolved.items()},
            **{f"Left to people ({reason})": ids for reason, ids in self.not_embedded.items()},
        }
        return {heading: ids for heading, ids in lists.items() if ids}

    @property
    def labels_to_go(self) -> int | None:
        return None if self.forecast is None else max(self.forecast - self.human_labels, 0)

    @property
    def hours_saved(self) -> float | None:
        """At the annotators' own pace; a forecast until the run ends."""
        if self.seconds_per_label is None or self.forecast is None:
            return None
        saved = self.machine_labels if self.phase in ENDED else self.tasks - self.forecast
        return saved * self.seconds_per_label / 3600

    def save(self, store: Store) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        store.save(status=asdict(replace(self, updated_at=now)))


def load_status(store: Store, project_id: int) -> Status:
    status = Status(**store.note("status", {"project": project_id, "phase": "preparing"}))
    return replace(status, running=store.is_busy(), phase=store.note("halt") or status.phase)


def amend_status(store: Store, project_id: int, **changes: Any) -> None:
    stored = store.note("status", {"project": project_id, "phase": "preparing"})
    Status(**stored | changes).save(store)
