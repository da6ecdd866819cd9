"""The clusters, classes, annotators and examples that the report describes."""

from typing import Any

from hlq_ls_plugin.campaign.state.records import Record


class Example(Record):
    task: int
    text: str
    image: str | None  # a JPEG, in base64


class Suspect(Example):
    label: str
    suggested: str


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


class Confusion(Record):
    classes: tuple[str, str]
    tasks: int


class Team(Record):
    disagreement: Rate | None = None
    pairs: int = 0
    annotators: list[Annotator] = []
    confusions: list[Confusion] = []


class QuestionFindings(Checked):
    name: str
    options: list[tuple[str, int, int]]  # each with its labels by people, and by machine


class Findings(Record):
    audit: Checked = Checked()
    precision: dict[str, Precision | None] = {}
    missed: dict[str, Missed] = {}
    costs: list[tuple[float, int]] = []  # the answers that each epsilon would need
    tree: Any = None  # its top, as nested lists of cluster numbers
    clusters: list[Cluster] = []
    suspects: list[Suspect] = []
    team: Team = Team()
    questions: list[QuestionFindings] = []  # where a label has several parts
