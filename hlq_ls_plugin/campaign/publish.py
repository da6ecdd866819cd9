"""Stores what `hlq status`, `hlq export` and the report pages show."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hlq_ls_plugin.campaign import people
from hlq_ls_plugin.campaign.findings import Findings
from hlq_ls_plugin.campaign.notices import notices
from hlq_ls_plugin.campaign.outcome import AUTO, HUMAN, NONE, Outcome
from hlq_ls_plugin.campaign.roster import Roster
from hlq_ls_plugin.campaign.standing import Standing
from hlq_ls_plugin.campaign.status import ENDED, Status
from hlq_ls_plugin.campaign.store import Store
from hlq_ls_plugin.campaign.writeback import MachineLabel
from hlq_ls_plugin.labeling import Result

FINDINGS_SECONDS = 20
FORECAST_LABELS = 30  # before this many answers a forecast would only mislead


@dataclass(frozen=True)
class Turn:
    """What one turn of the loop has decided."""

    standing: Standing
    roster: Roster
    result: Result
    machine: dict[int, MachineLabel]
    questions: list[int]
    complete: bool  # people's share is done, and the rest is certified
    spent: bool  # the budget is

    def spare(self, wanted: int) -> list[int]:
        ids = self.roster.ids_of(self.roster.labeler.strategy.spare(wanted))
        return [task for task in ids if task not in self.machine]


class Publisher:
    def __init__(self, store: Store, project_id: int) -> None:
        self._store, self._project_id = store, project_id
        self._findings: Findings | None = None
        self._found_at = -np.inf

    def publish(self, turn: Turn, phase: str | None) -> Status:
        if self._findings is None or self._findings.roster is not turn.roster:
            self._findings = Findings(turn.standing, turn.roster)
        status = self._status(turn, phase or _phase(turn))
        certificate, rows = turn.result.certificate, turn.roster.task_ids.tolist()
        notes = {"certificate": certificate and {**certificate.as_dict(), "task_of_row": rows}}
        if status.phase in ENDED or time.monotonic() - self._found_at > FINDINGS_SECONDS:
            notes["findings"] = self._findings.gather()
            self._found_at = time.monotonic()
        _outcome(turn, self._findings).save(self._store, **notes)
        status.save(self._store)
        return status

    def _status(self, turn: Turn, phase: str) -> Status:
        standing, labeler, options = turn.standing, turn.roster.labeler, turn.standing.options
        tasks, verdicts = standing.mirror.tasks, standing.verdicts
        human_labels = sum(verdict.state == "labelled" for verdict in verdicts.values())
        unresolved = [(t, v.reason) for t, v in verdicts.items() if v.state == "unresolved"]
        unresolved += [
            (task, "someone has a draft") for task in turn.machine if _drafted(turn, task)
        ]
        certificate = turn.result.certificate
        headline = (
            {k: v for k, v in vars(certificate).items() if k != "evidence"} if certificate else {}
        )
        agreement = people.agreement(tasks.values())
        outside = human_labels - int(turn.result.by_human.sum())
        forecast = max(labeler.forecast() + outside, human_labels + len(turn.questions))
        return Status(
            project=self._project_id,
            phase=phase,
            title=self._store.note("status")["title"],
            tasks=len(turn.roster.members),
            human_labels=human_labels,
            machine_labels=len(turn.machine),
            queued=len(standing.queue.scores()),
            forecast=forecast if turn.complete or human_labels >= FORECAST_LABELS else None,
            epsilon=options.epsilon,
            delta=options.delta,
            promise=str(certificate or ""),
            certificate=headline or None,
            waiting_for=turn.questions if phase == "waiting" else [],
            unresolved=_by_reason(unresolved),
            not_embedded=_by_reason(turn.roster.problems.items()),
            agreement=agreement,
            seconds_per_label=people.seconds_per_label(tasks.values()),
            notices=list(notices(standing, labeler, phase, agreement)),
        )


def _phase(turn: Turn) -> str:
    if turn.complete:
        return "writing"
    if turn.spent:
        return "budget"
    few = min(turn.standing.queue.depth, turn.result.by_human.sum())
    return "waiting" if len(turn.questions) < few else "labelling"


def _by_reason(pairs: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    grouped = defaultdict(list)
    for task, reason in sorted(pairs):
        grouped[reason].append(task)
    return dict(grouped)


def _drafted(turn: Turn, task_id: int) -> bool:
    task = turn.standing.mirror.tasks.get(task_id)
    return task is not None and task.has_draft and not task.annotations_by("ours")


def _outcome(turn: Turn, findings: Findings) -> Outcome:
    verdicts = turn.standing.verdicts
    human = {task: v.labels[0] for task, v in verdicts.items() if v.state == "labelled"}
    machine = {task: label for task, label in turn.machine.items() if not _drafted(turn, task)}
    labels = human | {task: label.label for task, label in machine.items()}
    ids, names = sorted(verdicts), sorted(set(labels.values()))
    code = {name: index for index, name in enumerate(names)}
    return Outcome(
        task_id=np.array(ids, np.int64),
        label=np.array([code[labels[task]] if task in labels else -1 for task in ids], np.int32),
        source=np.array(
            [HUMAN if t in human else AUTO if t in machine else NONE for t in ids], np.int8
        ),
        confidence=np.array([machine[t].confidence if t in machine else np.nan for t in ids]),
        names=names,
        **findings.places(ids),
    )
