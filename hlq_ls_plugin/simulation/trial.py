"""Runs of one method on one labelled file, with several seeds."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import Any

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import Certificate, Forecast, Promise
from hlq_ls_plugin.labeling.team import Rate
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.simulation import pilot, run
from hlq_ls_plugin.simulation.diagnostics import Diagnosis, diagnose
from hlq_ls_plugin.simulation.files import LabelledFile
from hlq_ls_plugin.simulation.second_model import vectors_for_pilot

MAX_SEEDS = 5
ROWS_OVER_SEEDS = 100_000  # large files are slow, and their runs differ little


@dataclass(frozen=True)
class Setup:
    """What to simulate, beyond the labeler's own settings."""

    slips: float = 0.0
    seeds: int | None = None  # None chooses by the file's size
    tasks: int | None = None  # the size of the project that the file is a pilot of
    diagnose: bool = False
    cache_dir: Path | None = None  # for a second text model's vectors; without it there is none


@dataclass(frozen=True)
class AdviserScore:
    tasks: int  # that it has a label for
    accuracy: float  # by the file's labels
    estimate: Rate | None  # what the run made of that, from the answers that it asked for


@dataclass(frozen=True)
class Trial:
    """The certificate, the diagnosis and the advisers' estimates are those of the first run."""

    setup: Setup
    promise: Promise
    runs: dict[int, run.Score]  # by seed
    certificate: Certificate | None
    diagnosis: Diagnosis | None
    advisers: dict[str, AdviserScore]
    project: Forecast | None  # the answers that `setup.tasks` tasks would need

    @property
    def first(self) -> run.Score:
        return next(iter(self.runs.values()))

    def span(self, measure: str) -> tuple[Any, Any, Any]:
        """The lowest, the median and the highest value of a field of `Score`."""
        values = [getattr(score, measure) for score in self.runs.values()]
        return min(values), median_low(values), max(values)

    def record(self) -> dict[str, Any]:
        """For scripts."""
        return {
            "slips": self.setup.slips,
            **asdict(self.first),
            "diagnosis": self.diagnosis and asdict(self.diagnosis),
            "human_labels_range": asdict(Forecast(*self.span("human_labels"))),
            "runs": [{"seed": seed, **asdict(score)} for seed, score in self.runs.items()],
            "advisers": {name: asdict(score) for name, score in self.advisers.items()},
            "project": self.project and {"tasks": self.setup.tasks, **asdict(self.project)},
        }


def run_trial(data: LabelledFile, setup: Setup, seed: int = 0, **settings: Any) -> Trial:
    """`settings` go to the Labeler, but those of `recall` name classes as text."""
    settings |= _content(data) | {"recall": _recall(data, settings.get("recall", {}))}
    if setup.tasks:
        pilot.check(data.labels, setup.tasks, settings)
    count = setup.seeds or max(min(ROWS_OVER_SEEDS // len(data.labels), MAX_SEEDS), 1)
    cache_dir = setup.cache_dir if data.text_model and data.text_model.is_default else None
    simulate = partial(
        run.simulate, data.vectors, data.labels, setup.slips, cache_dir=cache_dir, **settings
    )
    with progress("Simulating", count) as advance:
        first, labeler = simulate(seed=seed)
        runs = {seed: first}
        for other in range(seed + 1, seed + count):
            advance(1)
            runs[other] = simulate(seed=other)[0]
        project = None
        if setup.tasks:
            least = min(score.answers for score in runs.values())
            scaled = partial(
                pilot.scaled,
                data.vectors,
                data.labels,
                setup.tasks,
                least,
                setup.slips,
                seed=seed,
                **settings,
            )
            project = scaled()
            if cache_dir and data.texts:
                added = vectors_for_pilot(data.texts, setup.tasks, project.middle, cache_dir)
                project = project if added is None else scaled(added=added)
    promise = labeler.promise
    diagnosis = diagnose(labeler.tree, data.labels, promise, seed) if setup.diagnose else None
    estimates = {standing.name: standing.accuracy for standing in labeler.advisers()}
    advisers = {
        each.name: AdviserScore(*each.accuracy(data.labels), estimates.get(each.name))
        for each in data.advisers
    }
    return Trial(setup, promise, runs, labeler.result().certificate, diagnosis, advisers, project)


def _content(data: LabelledFile) -> dict[str, Any]:
    """The labeler's arguments that come from the file."""
    return {
        "texts": data.texts,
        "parts": data.parts,
        "advice": {each.name: each.labels for each in data.advisers} or None,
        "advice_scores": {each.name: each.scores for each in data.advisers if each.scores} or None,
    }


def _recall(data: LabelledFile, targets: dict[str, float]) -> dict[Any, float]:
    """The promised shares by the data's own classes, or by their parts."""
    labels = set(data.labels.tolist())
    known = {str(label): label for label in labels}
    if data.parts:
        pairs = {pair for label in labels for pair in data.parts.split(label)}
        known = {name: pair for pair in sorted(pairs) for name in (pair[1], ":".join(pair))}
    if unknown := targets.keys() - known.keys():
        raise InputError(f"--recall names {min(unknown)!r}, which no row has.")
    return {known[name]: share for name, share in targets.items()}
