"""Where a run stands, in numbers and in plain words."""

from typing import Any

from hlq_ls_plugin.campaign.state.phases import ENDED, UNDER_WAY, Phase
from hlq_ls_plugin.campaign.state.records import Activity, Record, Run
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.reporting.findings import Missed, Precision

SUMMARIES = {
    Phase.EMPTY: "The project has no tasks yet. The run begins when some are imported.",
    Phase.PREPARING: "Reading and embedding the tasks.",
    Phase.LABELLING: 'People are labelling the tasks we chose. Annotators press "Label All Tasks".',
    Phase.WAITING: "Waiting for the last few answers that were asked for.",
    Phase.WITHDRAWING: "Label Studio holds machine labels that are no longer certified, and that "
    "have to be withdrawn. Do not use its export now.",
    Phase.WRITING: "The labels are certified, but not all of them are in Label Studio yet.",
    Phase.REVIEW: "The machine labels are ready as predictions.",
    Phase.FINISHED: "Finished.",
    Phase.BUDGET: "Stopped at the budget of human labels, before the promise was proved. "
    "Annotators get no more tasks until you run again with a higher --budget or --epsilon, or "
    "use `hlq pause` or `hlq undo`.",
    Phase.PAUSED: "Paused. `hlq resume` carries on.",
    Phase.UNDOING: "An undo has begun, and machine labels may be left. `hlq undo` finishes it.",
    Phase.UNDONE: 'Undone. `hlq run`, or "Start Training" on the model, begins a new run.',
    Phase.DISCONNECTED: "Stopped, as the model was removed. Connect it again, or use `hlq run`.",
    Phase.FAILED: "The run has stopped on an error.",
}
STALLED = "No process is driving this project. `hlq run` or `hlq serve` carries on from here."
TaskLists = dict[str, list[int]]  # task ids, by reason


class ClassEstimate(Record):
    name: str
    precision: Precision | None
    missed: Missed


class Status(Record):
    project: int
    phase: Phase = Phase.PREPARING
    title: str = ""
    tasks: int = 0  # that are ours to label
    human_labels: int = 0
    second_opinions: int = 0
    machine_labels: int = 0
    queued: int = 0
    forecast: int | None = None  # of all the answers that the run will need
    epsilon: float | None = None
    delta: float | None = None
    promise: str = ""
    certificate: dict[str, Any] | None = None  # without its evidence
    waiting_for: list[int] = []
    unresolved: TaskLists = {}
    not_embedded: TaskLists = {}
    not_annotated: TaskLists = {}  # certified, but only a prediction so far
    outside_promise: TaskLists = {}
    doubled: list[int] = []  # a machine label stands beside a person's
    missing_rows: int | None = None  # tasks with no label in Label Studio's own export
    extra_rows: int = 0  # tasks that several people have labelled
    can_apply: bool = True
    classes: list[ClassEstimate] = []  # once the run has ended; the most missed first
    agreement: float | None = None
    seconds_per_label: float | None = None
    notices: dict[str, str] = {}  # by kind
    withdrawal: str = ""
    activity: Activity = Activity()
    error: str = ""
    running: bool = False
    updated_at: str = ""

    @property
    def summary(self) -> str:
        parts = [SUMMARIES[self.phase]]
        if self.phase is Phase.REVIEW and self.can_apply:
            parts.append("`hlq apply` makes them annotations.")
        if self.phase is Phase.FINISHED:
            parts += self._about_the_export()
        return " ".join(parts)

    @property
    def all_notices(self) -> dict[str, str]:
        withdrawn = (
            f"Machine labels lost their certificate. {self.withdrawal} Answer the tasks that hlq "
            "queues, and it writes them again."
        )
        return {"withdrawal": withdrawn} | self.notices if self.withdrawal else self.notices

    @property
    def warnings(self) -> list[str]:
        is_stalled = not self.running and self.phase in UNDER_WAY
        return [*self.all_notices.values()] + [STALLED] * is_stalled

    @property
    def task_lists(self) -> TaskLists:
        """Tasks that the lead may want to look at, under headings."""
        groups = {
            "Unresolved": self.unresolved,
            "Left to people": self.not_embedded,
            "Certified, but not yet an annotation": self.not_annotated,
            "Outside the promise": self.outside_promise,
        }
        lists = {
            "Waiting for an answer": self.waiting_for,
            "A machine label beside a person's, which `hlq run` removes": self.doubled,
            **{f"{name} ({why})": ids for name, by in groups.items() for why, ids in by.items()},
        }
        return {heading: ids for heading, ids in lists.items() if ids}

    @property
    def answers(self) -> int:
        return self.human_labels + self.second_opinions

    @property
    def labels_to_go(self) -> int | None:
        return None if self.forecast is None else max(self.forecast - self.answers, 0)

    @property
    def hours_saved(self) -> float | None:
        """At the annotators' own pace; a forecast until the run ends."""
        if self.seconds_per_label is None or self.forecast is None:
            return None
        final = self.machine_labels - self.second_opinions
        saved = final if self.phase in ENDED else self.tasks - self.forecast
        return max(saved, 0) * self.seconds_per_label / 3600

    def for_scripts(self) -> dict[str, Any]:
        derived = {"labels_to_go": self.labels_to_go, "hours_saved": self.hours_saved}
        notices = {"notices": list(self.all_notices.values())}
        return self.model_dump() | derived | notices

    def _about_the_export(self) -> list[str]:
        missing = self.missing_rows
        if missing is None:
            missing = sum(map(len, self.unresolved.values()))
        export = "Label Studio's own export"
        parts = [f"{export} has no label for {tasks(missing)}."] * bool(missing)
        if self.doubled:
            parts.append(f"{export} has a surplus machine label on {tasks(len(self.doubled))}.")
        parts = parts or [f"{export} is the complete data set."]
        if self.extra_rows:
            parts.append(
                f"Its CSV has two or more rows for {tasks(self.extra_rows)} that several people "
                "answered; `hlq export` has one for each."
            )
        return parts


def tasks(count: int) -> str:
    return f"{count:,} task{'s' * (count != 1)}"


def load_status(store: Store, project_id: int) -> Status:
    """The figures of the latest turn, with the phase of this moment."""
    run, running = store.get(Run), store.is_driven()
    return (store.find(Status) or Status(project=project_id)).but(
        **run.model_dump(include={"phase", "title", "error", "withdrawal"}),
        activity=store.get(Activity) if running else Activity(),
        running=running,
    )
