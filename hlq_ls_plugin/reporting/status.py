"""Where a run stands, in numbers and in plain words."""

from typing import Any

from hlq_ls_plugin.campaign.state.page_job import PageJob
from hlq_ls_plugin.campaign.state.phases import ENDED, UNDER_WAY, Phase
from hlq_ls_plugin.campaign.state.records import Activity, Record, Run, Settings
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.reporting.findings import Adviser, LlmUse, Missed, Precision
from hlq_ls_plugin.reporting.next_steps import for_notice, for_phase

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
    "Annotators get no more tasks until the budget or epsilon is raised, or the run is paused or "
    "undone.",
    Phase.PAUSED: "Paused. hlq changes nothing in the project.",
    Phase.UNDOING: "An undo has begun, and machine labels may be left.",
    Phase.UNDONE: "Undone. People's annotations are as they left them.",
    Phase.DISCONNECTED: "Stopped, as the model was removed. Connecting it again carries on.",
    Phase.FAILED: "The run has stopped on an error.",
    Phase.DELETED: "Label Studio no longer has this project. This is what hlq last saw of it.",
}
NEWS = ("language", "second model", "second model used")  # notices that call for no action
STALLED = "No process is driving this project."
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
    forecast_range: tuple[int, int] | None = None
    provable: float | None = None  # the lowest epsilon that the audit so far would prove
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
    advisers: list[Adviser] = []
    llm: LlmUse | None = None
    agreement: float | None = None
    seconds_per_label: float | None = None
    notices: dict[str, str] = {}  # by kind
    withdrawal: str = ""
    activity: Activity = Activity()
    error: str = ""
    running: bool = False
    is_served: bool = False  # `hlq serve` drives it whenever it runs
    is_changing: bool = False  # a command or a setting has yet to take effect
    next_step: str = ""  # the command that goes with the summary
    updated_at: str = ""

    @property
    def summary(self) -> str:
        if self.phase is Phase.UNDOING and self.running:
            return "Removing hlq's labels, predictions and tabs."
        parts = [SUMMARIES[self.phase]]
        if self.phase is Phase.FINISHED:
            parts += self._about_the_export()
        return " ".join([*parts, self.next_step]).strip()

    @property
    def all_notices(self) -> dict[str, str]:
        withdrawn = (
            f"Machine labels lost their certificate. {self.withdrawal} Answer the tasks that hlq "
            "queues, and it writes them again."
        )
        return {"withdrawal": withdrawn} | self.notices if self.withdrawal else self.notices

    @property
    def concerns(self) -> list[str]:
        """The kinds of the notices that may call for action."""
        return [kind for kind in self.all_notices if kind not in NEWS]

    @property
    def is_stalled(self) -> bool:
        return not self.running and self.phase in UNDER_WAY

    @property
    def warnings(self) -> list[str]:
        stalled = f"{STALLED} {for_notice(self, 'stalled')}"
        return [*self.all_notices.values()] + [stalled] * self.is_stalled

    @property
    def task_lists(self) -> TaskLists:
        """Tasks that the lead may want to look at, under headings."""
        groups = {
            "Unresolved": self.unresolved,
            "Left to people": self.not_embedded,
            "Certified, but not yet an annotation": self.not_annotated,
            "Outside the promise": self.outside_promise,
        }
        remover = "hlq" if self.running else "`hlq run`"
        lists = {
            "Waiting for an answer": self.waiting_for,
            f"A machine label beside a person's, which {remover} removes": self.doubled,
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
    def range_to_go(self) -> tuple[int, int] | None:
        if self.forecast_range is None:
            return None
        low, high = (max(end - self.answers, 0) for end in self.forecast_range)
        return low, high

    @property
    def hours_saved(self) -> float | None:
        """At the annotators' own pace; a forecast until the run ends."""
        if self.seconds_per_label is None or self.forecast is None:
            return None
        final = self.machine_labels - self.second_opinions
        saved = final if self.phase in ENDED else self.tasks - self.forecast
        return max(saved, 0) * self.seconds_per_label / 3600

    def with_next_steps(self) -> "Status":
        """For a reader who has a terminal and no buttons."""
        notices = {k: f"{text} {for_notice(self, k)}".strip() for k, text in self.notices.items()}
        return self.but(next_step=for_phase(self), notices=notices)

    def as_deleted(self) -> "Status":
        return self.but(phase=Phase.DELETED, error="", notices={}, withdrawal="", next_step="")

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
                "answered; hlq's export has one for each."
            )
        return parts


def tasks(count: int) -> str:
    return f"{count:,} task{'s' * (count != 1)}"


def load_status(store: Store, project_id: int) -> Status:
    return bare_status(store, project_id).with_next_steps()


def bare_status(store: Store, project_id: int) -> Status:
    """The figures of the latest turn, with the phase of this moment."""
    run, running = store.get(Run), store.is_driven()
    return (store.find(Status) or Status(project=project_id)).but(
        **run.model_dump(include={"phase", "title", "error", "withdrawal"}),
        activity=store.get(Activity) if running else Activity(),
        running=running,
        is_served=run.backend_title is not None or bool(store.get(PageJob).job),
        is_changing=store.has_commands() or store.get(Settings).proposed is not None,
    )
