"""Stores what `hlq status`, `hlq export` and the report pages show."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hlq_ls_plugin.campaign.campaign import Campaign, Turn
from hlq_ls_plugin.campaign.decide import in_hand
from hlq_ls_plugin.campaign.state.phases import ENDED, Phase
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.labeling import Forecast
from hlq_ls_plugin.reporting import advisers, team
from hlq_ls_plugin.reporting.findings import Adviser, Findings
from hlq_ls_plugin.reporting.history import History
from hlq_ls_plugin.reporting.labels import Labels
from hlq_ls_plugin.reporting.notices import notices
from hlq_ls_plugin.reporting.outcome import FullCertificate, outcome_of
from hlq_ls_plugin.reporting.status import ClassEstimate, Status, TaskLists
from hlq_ls_plugin.reporting.survey import Survey
from hlq_ls_plugin.studio.project import Project

FINDINGS_SECONDS = 20
FINDINGS_GROWTH = 1.5  # of the answers, which outdates findings however recent they are
FORECAST_LABELS = 30  # before this many answers a forecast would only mislead


def reported_campaign(project: Project, store: Store, cache_dir: Path) -> Campaign:
    return Campaign(project, store, cache_dir, Publisher(project, store).publish)


class Publisher:
    def __init__(self, project: Project, store: Store) -> None:
        self._project, self._store = project, store
        self._names = team.Names(project.studio)
        self._survey: Survey | None = None
        self._found_at, self._found_with = -math.inf, 0
        self._advisers: list[Adviser] = []

    def publish(self, turn: Turn, run: Run) -> None:
        model, certificate = turn.model, turn.result and turn.result.certificate
        if self._survey is None or self._survey.model is not model:
            self._survey = Survey(turn.observer, model, self._names) if model else None
            self._found_at = -math.inf
        full = None
        if model and certificate:
            full = {**certificate.as_dict(), "task_of_row": model.task_ids.tolist()}
        findings = self._findings(turn, is_due=run.phase in ENDED)
        if findings:
            self._advisers = advisers.advisers(turn.observer, model) if model else []
        status = self._status(turn, run).but(
            classes=_classes(turn, findings) if findings and run.phase in ENDED else []
        )
        records = [run, status, FullCertificate(fields=full), *([findings] if findings else [])]
        outcome = outcome_of(turn, self._survey)
        with self._store.transaction():
            self._store.put(*records)
            outcome.save(self._store)
            if status.provable is not None:
                self._store.put(self._store.get(History).after(status.answers, status.provable))

    def _findings(self, turn: Turn, is_due: bool) -> Findings | None:
        """They take a while, so not every turn makes them anew."""
        answers = turn.situation.answers
        is_due |= answers > FINDINGS_GROWTH * max(self._found_with, FORECAST_LABELS)
        if not is_due and time.monotonic() - self._found_at < FINDINGS_SECONDS:
            return None
        found = self._survey.findings(turn.result) if self._survey and turn.result else Findings()
        self._found_at, self._found_with = time.monotonic(), answers
        return found

    def _status(self, turn: Turn, run: Run) -> Status:
        observer, situation, model = turn.observer, turn.situation, turn.model
        tasks, verdicts = observer.cache.tasks.values(), observer.verdicts
        certificate = turn.result and turn.result.certificate
        agreement = team.agreement(tasks, observer.agree)
        forecast, provable = _forecast(turn), _provable(turn)
        members = len(model.members) if model else self._project.count() if observer.loading else 0
        return Status(
            project=self._project.id,
            tasks=members,
            human_labels=observer.human_labels(),
            second_opinions=observer.second_opinions(),
            machine_labels=len(situation.certified),
            queued=len(observer.queued()),
            forecast=forecast.middle if forecast else None,
            forecast_range=(forecast.low, forecast.high) if forecast else None,
            provable=provable,
            epsilon=observer.options.epsilon if members else None,
            delta=observer.options.delta if members else None,
            promise=str(certificate or ""),
            certificate=_without_evidence(certificate.as_dict()) if certificate else None,
            waiting_for=list(situation.questions) if run.phase is Phase.WAITING else [],
            unresolved=_by_reason((task, verdict.reason) for task, verdict in verdicts.items()),
            not_embedded=_by_reason(model.problems.items() if model else ()),
            not_annotated=_by_reason(_not_annotated(turn) if run.phase in ENDED else ()),
            outside_promise=_by_reason(_outside_promise(turn)),
            doubled=[t.id for t in tasks if len(t.annotations) > 1 and team.is_doubled(t)],
            missing_rows=sum(not team.is_in_export(task) for task in tasks),
            extra_rows=sum(len(t.annotations) > 1 and team.has_extra_rows(t) for t in tasks),
            can_apply=situation.fills_whole_form,
            advisers=self._advisers,
            llm=advisers.llm_use(turn.llm) if turn.llm else None,
            agreement=None if observer.options.second_opinions else agreement,
            seconds_per_label=team.seconds_per_label(tasks),
            notices=dict(notices(turn, run.phase, agreement, provable, self._names)),
            updated_at=datetime.now(UTC).isoformat(timespec="seconds"),
        )


def _classes(turn: Turn, findings: Findings) -> list[ClassEstimate]:
    title = Labels(turn.observer.form.questions).title
    found = [
        ClassEstimate(name=title(name), precision=findings.precision.get(name), missed=missed)
        for name, missed in findings.missed.items()
    ]
    return sorted(found, key=lambda each: (not each.missed.weak, -each.missed.estimate))


def _forecast(turn: Turn) -> Forecast | None:
    situation = turn.situation
    if turn.model is None or not (situation.is_complete or situation.answers >= FORECAST_LABELS):
        return None
    if situation.is_complete:
        return Forecast(situation.answers, situation.answers, situation.answers)
    unknown_to_labeler = sum(not turn.observer.is_open(task) for task in turn.model.problems)
    at_least = situation.answers + len(situation.questions)
    found = turn.model.labeler.forecast_range()
    ends = (found.low, found.middle, found.high)
    return Forecast(*(max(end + unknown_to_labeler, at_least) for end in ends))


def _provable(turn: Turn) -> float | None:
    """The lowest epsilon, in thousandths, that the audit so far would prove."""
    model, verdicts = turn.model, turn.observer.verdicts
    if model is None:
        return None
    labels = sum(verdicts[task].state != "unresolved" for task in model.row_of.keys() - model.older)
    share = model.labeler.provable_error() / max(labels, 1)
    at_most = turn.observer.options.epsilon if turn.situation.is_proved else 1.0
    return min(math.ceil(share * 1000 + 1e-9) / 1000, at_most)


def _not_annotated(turn: Turn) -> Iterable[tuple[int, str]]:
    situation = turn.situation
    minutes = f"{situation.options.deadline_minutes:g}"
    held = f"someone has it open; hlq labels it if it runs once that has lasted {minutes} minutes"
    yield from ((task, held) for task in in_hand(situation, turn.now))
    for task in filter(situation.may_annotate, situation.certified):
        if (found := situation.tasks.get(task)) and found.has_draft and found.is_unlabelled:
            yield task, "someone has a draft"


def _outside_promise(turn: Turn) -> Iterable[tuple[int, str]]:
    for task, verdict in turn.observer.verdicts.items():
        if verdict.state == "other model":
            yield task, "labelled by another model or an earlier run"
    for task in turn.model.older if turn.model else ():
        yield task, "answered before the choices changed; press Update on it to confirm"


def _without_evidence(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _without_evidence(v) for k, v in value.items() if k != "evidence"}
    return list(map(_without_evidence, value)) if isinstance(value, list | tuple) else value


def _by_reason(pairs: Iterable[tuple[int, str]]) -> TaskLists:
    grouped = defaultdict(list)
    for task, reason in sorted(pair for pair in pairs if pair[1]):
        grouped[reason].append(task)
    return dict(grouped)
