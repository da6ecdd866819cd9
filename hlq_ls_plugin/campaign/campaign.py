"""One turn of the loop: observe the project, decide what should change, and act."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hlq_ls_plugin.campaign.act.actor import Actor
from hlq_ls_plugin.campaign.act.overrides import STOPPED, SettingsOverride
from hlq_ls_plugin.campaign.consulting import Consultation
from hlq_ls_plugin.campaign.decide import Decision, Situation, Stream, decide, in_hand, is_spent
from hlq_ls_plugin.campaign.observe.observer import Observer
from hlq_ls_plugin.campaign.observe.task_labeler import TaskLabeler
from hlq_ls_plugin.campaign.preflight import check_identity
from hlq_ls_plugin.campaign.state import commands
from hlq_ls_plugin.campaign.state.phases import ACTIVE, Event, Phase
from hlq_ls_plugin.campaign.state.records import Overrides, Run, Settings
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import HlqError, InputError, Unavailable
from hlq_ls_plugin.forms.items import MIN_SAMPLES
from hlq_ls_plugin.labeling import Result
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.session import Refused

SLOW_PHASES = (Phase.WITHDRAWING, Phase.WRITING)  # announced before the work, the others after


@dataclass(frozen=True)
class Turn:
    """What a turn has found. There is no model if no task is ours to label."""

    observer: Observer
    model: TaskLabeler | None
    result: Result | None
    situation: Situation
    now: float
    llm: Consultation | None = None


Publish = Callable[[Turn, Run], None]  # stores the run's record, together with what leads read


class Campaign:
    """The caller must be the store's writer."""

    def __init__(
        self,
        project: Project,
        store: Store,
        cache_dir: Path,
        publish: Publish,
    ) -> None:
        self._project, self._store, self._cache_dir = project, store, cache_dir
        self._publish = publish
        self._parts: tuple[Observer, Actor] | None = None
        self._llm: Consultation | None = None
        self._is_settled = False  # the last turn left nothing to do until something changes

    def step(self) -> bool:
        """Take a turn, as far as the run's phase allows. False if there was nothing new."""
        if commands.consume(self._store):
            self._is_settled = False
        phase = self._store.get(Run).phase
        if phase is Phase.PAUSED:
            self.restart_stream()
        if phase not in ACTIVE:
            self._stop_asking_llm()
        return phase in ACTIVE | {Phase.PAUSED} and self._turn(may_act=phase in ACTIVE)

    def look(self) -> None:
        """Bring what leads read up to date, without drawing or changing Label Studio."""
        self._turn(may_act=False)

    def restart_stream(self) -> None:
        if "sampling" in self._store.get(Overrides).settings:
            SettingsOverride(self._project, self._store).restart_stream()

    def stop_background_work(self, patience: float = 0) -> None:
        """An LLM's answers that are already paid for get `patience` seconds to come."""
        self._stop_asking_llm(patience)
        if self._parts:
            self._parts[0].stop_loading()

    def _stop_asking_llm(self, patience: float = 0) -> None:
        if self._llm:
            self._llm.llm.stop(patience)

    def _turn(self, may_act: bool) -> bool:
        was_settled, self._is_settled = self._is_settled, False
        override = SettingsOverride(self._project, self._store)
        check_identity(self._project, self._store, override.settings)
        with self._trying_new_settings():
            observer, actor, has_changed = self._observe(override, may_act)
            if was_settled and not has_changed:
                if may_act and self._store.get(Run).phase in (Phase.LABELLING, Phase.WAITING):
                    actor.serve(override)
                self._is_settled = True
                return False
            answers = observer.human_labels() + observer.second_opinions()
            if may_act and override.stream is Stream.OURS and is_spent(observer.options, answers):
                override.change(STOPPED)  # at once, since learning takes a while
            model = observer.updated_model()
        turn = self._consult(observer, model, override, answers, may_draw=may_act)
        decision, done = decide(turn.situation, turn.now), None
        while may_act and decision != done:
            if decision.phase in SLOW_PHASES and decision.phase != self._store.get(Run).phase:
                self._announce(turn, decision, may_act)
            actor.act(decision, override, partial(_spare, turn))
            turn = self._after_acting(turn, override)
            decision, done = decide(turn.situation, turn.now), decision
        if self._llm and model and may_act and decision.stream is Stream.OURS:
            self._llm.go_on(model)
        else:
            self._stop_asking_llm()
        self._announce(turn, decision, may_act)
        is_timed = decision.phase is Phase.WRITING or in_hand(turn.situation, turn.now)
        self._is_settled = not (may_act and is_timed)
        return True

    def _observe(self, override: SettingsOverride, may_act: bool) -> tuple[Observer, Actor, bool]:
        settings, options = override.settings, self._store.get(Settings).options()
        config, known = settings["label_config"], self._parts and self._parts[0]
        is_new = not known or (known.config, known.options) != (config, options)
        is_new |= bool(known and known.samples is None and settings["task_number"] >= MIN_SAMPLES)
        if self._parts is None or is_new:
            self.stop_background_work()
            self._parts = self._llm = known = None  # frees its memory first
            observer = Observer(self._project, self._store, config, options, self._cache_dir)
            if options.llm_url:
                self._llm = Consultation(observer, settings, self._cache_dir)
            self._parts = observer, Actor(observer)
        self._store.amend(Run, title=settings["title"])
        observer, actor = self._parts
        if not may_act:  # nobody is waiting for a queue, and a report should be of the whole
            observer.stop_loading()
        has_changed = observer.read(settings, override.own("maximum_annotations"), time.time())
        has_changed |= bool(self._llm and self._llm.has_news())
        return observer, actor, has_changed or is_new

    @contextmanager
    def _trying_new_settings(self) -> Iterator[None]:
        """Keep proposed settings if the block works with them, and drop them if it cannot."""
        proposed = self._store.get(Settings).proposed
        try:
            yield
        except HlqError as error:
            if proposed is None or isinstance(error, Unavailable | Refused):
                raise
            self._store.amend(Settings, proposed=None)
            raise InputError(f"{error} The new settings were not kept.") from None
        if proposed is not None:
            self._store.put(Settings(accepted=proposed))

    def _consult(
        self,
        observer: Observer,
        model: TaskLabeler | None,
        override: SettingsOverride,
        answers: int,
        may_draw: bool,
    ) -> Turn:
        """Ask the labeler what it needs and what it has proved."""
        situation = Situation(
            observer.options,
            observer.cache.tasks,
            override.stream,
            overlap=override.own("maximum_annotations"),
            locked_since=observer.waits.locked_since,
            answers=answers,
            queue_depth=observer.pace.depth,
            is_proved=observer.loading is None,
            approved=self._store.approved(),
            fills_whole_form=not observer.form.also_needed,
        )
        if model is None:
            return Turn(observer, None, None, situation, time.time(), self._llm)
        from_llm = {self._llm.name: self._llm.advice()} if self._llm else {}
        model.advise(observer.advice() | from_llm)
        labeler = model.labeler
        may_ask = may_draw and not is_spent(observer.options, answers)
        if model.second_vectors:
            model.second_vectors.update(answers, observer.pace.annotators, may_start=may_ask)
        if may_ask:
            rows, again = labeler.ask(at_least=situation.queue_depth), labeler.ask_again()
        else:
            rows, again = labeler.pending(), labeler.pending_again()
        result = model.result(observer.verdicts)
        certified, for_people = observer.share_out(model, result)
        model.save(observer.verdicts)  # a draw is stored before anyone can see it
        situation = replace(
            situation,
            questions=([] if labeler.is_proved else model.ids_of(rows)) + for_people,
            second_opinions=model.ids_of(again),
            is_proved=labeler.is_proved,
            certified=certified,
        )
        return Turn(observer, model, result, situation, time.time(), self._llm)

    def _after_acting(self, turn: Turn, override: SettingsOverride) -> Turn:
        now = time.time()
        if override.stream is Stream.STOPPED:
            turn.observer.note_locks(now)
        situation = replace(
            turn.situation,
            stream=override.stream,
            locked_since=turn.observer.waits.locked_since,
            approved=self._store.approved(),
        )
        return replace(turn, situation=situation, now=now)

    def _announce(self, turn: Turn, decision: Decision, has_acted: bool) -> None:
        run = self._store.get(Run)
        phase = decision.phase if turn.observer.cache.tasks else Phase.EMPTY
        if phase is Phase.WITHDRAWING:
            run = run.but(withdrawal=run.withdrawal or _cause_of_withdrawal(turn))
        elif turn.situation.is_complete:
            run = run.but(withdrawal="")
        if has_acted or run.phase is not Phase.FAILED:
            run = run.after(Event.TURN, phase).but(error="")
        self._publish(turn, run)


def _spare(turn: Turn, wanted: int) -> list[int]:
    if turn.model is None:
        loading = turn.observer.loading
        return loading.spare(wanted, turn.observer.verdicts) if loading else []
    ids = turn.model.ids_of(turn.model.labeler.spare(wanted))
    turn.model.save(turn.observer.verdicts)
    return [task for task in ids if task not in turn.situation.certified]


def _cause_of_withdrawal(turn: Turn) -> str:
    if turn.model and turn.model.is_new_question and not turn.situation.certified:
        return "The form's choices have changed."
    unexplained = "Tasks or settings have changed since they were certified."
    return (turn.model and turn.model.labeler.withdrawal) or unexplained
