"""The clusters, classes, annotators and examples that the report describes."""

from typing import Any, Literal, NamedTuple

from hlq_ls_plugin.campaign.state.records import Record


class Example(Record):
    task: int
    image: str | None  # a JPEG, in base64


class Suspect(Example):
    label: str
    suggested: str


class Doubt(NamedTuple):
    """A task that a person has labelled, and another label that it was given.

    There can be thousands, and as records they would slow every page.
    """

    task: int
    other: str | None  # None for a guess of spans or boxes
    by: Literal["audit", "person", "learner"]  # a hidden guess, a second answer, or a suggestion


class Price(Record):
    """The forecast of all the answers that a promise needs, those given included."""

    epsilon: float
    second_opinions: bool
    low: int
    middle: int
    high: int


class Checked(Record):
    draws: int = 0
    wrong: int = 0


class Cluster(Checked):
    number: int
    examples: list[Example]


class Rate(Record):
    estimate: float
    low: float
    high: float


class Precision(Rate):
    draws: int


class Missed(Record):
    """The tasks of a class that the machine gave another label, with a 90% interval."""

    estimate: float
    low: int
    high: int
    weak: bool


class Annotator(Record):
    name: str
    answers: int
    clear_tasks: int
    slips: Rate | None
    is_unreliable: bool


class Team(Record):
    disagreement: Rate | None = None
    pairs: int = 0
    annotators: list[Annotator] = []


class Mistake(Record):
    """The labels are in words."""

    advised: str
    answered: str
    count: int
    tasks: list[int]  # a few of them


class Adviser(Record):
    name: str
    advised: int
    accuracy: Rate | None  # with a 95% interval
    is_ignored: bool
    mistakes: list[Mistake]

    def __str__(self) -> str:
        found, tasks = self.accuracy, f"its {self.advised:,} tasks"
        if found is None:
            return f"Adviser {self.name!r}: too few answers yet to judge it on {tasks}."
        share = f"{found.estimate:.0%} ({found.low:.0%} to {found.high:.0%})"
        return f"Adviser {self.name!r} is right on an estimated {share} of {tasks}."


class LlmUse(Record):
    calls: int
    tokens: int  # as far as its server has told them
    answers: int  # that are labels of today's tasks
    budget: int

    def __str__(self) -> str:
        tokens = f" and {self.tokens:,} tokens" if self.tokens else ""
        return (
            f"The LLM has labelled {self.answers:,} tasks, for {self.calls:,} calls{tokens}. "
            f"Its limit is {self.budget:,} calls."
        )


class QuestionFindings(Checked):
    name: str


class Findings(Record):
    audit: Checked = Checked()
    precision: dict[str, Precision | None] = {}
    missed: dict[str, Missed] = {}
    prices: list[Price] = []
    tree: Any = None  # its top, as nested lists of cluster numbers
    clusters: list[Cluster] = []
    suspects: list[Suspect] = []
    doubts: list[Doubt] = []  # besides the suspects
    team: Team = Team()
    questions: list[QuestionFindings] = []  # where a label has several parts
