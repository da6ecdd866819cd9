"""What a run remembers. A record is stored under its class's name, and starts at its defaults."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.state.phases import Event, Phase, after


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Run(Record):
    phase: Phase = Phase.PREPARING
    error: str = ""
    title: str = ""
    project_created_at: str | None = None  # ids are reused after a server is set up anew
    undone_at: datetime | None = None
    backend_title: str | None = None  # of our model in the project, under `hlq serve`
    withdrawal: str = ""  # why machine labels were withdrawn, until they are back

    def after(self, event: Event, decided: Phase | None = None) -> "Run":
        return self.but(phase=after(self.phase, event, decided))


class Choices(Record):
    """The options that differ from the defaults."""

    given: dict[str, Any] = {}
    served: dict[str, Any] = {}  # those of them that came through `hlq serve`


class Settings(Record):
    """A change is only proposed until a turn has worked with it."""

    accepted: Choices = Choices()
    proposed: Choices | None = None

    @property
    def current(self) -> Choices:
        return self.proposed or self.accepted

    def options(self, **changes: Any) -> Options:
        return Options(**self.current.given | changes)


class Sync(Record):
    """How far the copy of the tasks can be trusted."""

    config: str | None = None  # the label config that the copy was read under
    overlap: int | None = None
    polled_at: datetime | None = None
    reread_from: int | None = None  # the next task of a full read that is under way
    being_written: list[int] = []


class Overrides(Record):
    """The team's own values of what we have changed in the project."""

    settings: dict[str, Any] = {}
    overlaps: dict[int, int] = {}  # of the tasks that are open again for a second opinion


class Waits(Record):
    """Tasks that are slow to be answered. Times are in seconds since the epoch."""

    passed: dict[int, tuple[int, float]] = {}  # how often later ones overtook it, and since when
    overdue: frozenset[int] = frozenset()
    locked_since: dict[int, float] = {}


class AskedQuestion(Record):
    """The controls that a run fills in, as they were when their audit was last saved."""

    kind: str
    paths: tuple[tuple[str, ...], ...]  # of its options
    classes: list[str]  # the labeler's
    examples: dict[str, dict[str, int]] = {}  # by control and option, a task that has it
    on_form: list[str] = []  # every control, including those that the run leaves empty
    changed_at: datetime | None = None  # answers up to then were given under other options


class AskedQuestions(Record):
    by_control: dict[str, AskedQuestion] = {}


class Samples(Record):
    """The options that a few tasks bring. Kept, so that the form is always read the same way."""

    tasks: list[dict[str, Any]] = []


class Features(Record):
    """What the run has added to the tasks' vectors. The cache holds the numbers."""

    has_second_model: bool = False


class Activity(Record):
    """The long step that the writer is on, if any."""

    description: str = ""
    done: int = 0
    total: int | None = None
