"""Carries out one decision."""

from collections.abc import Callable
from typing import Any

from hlq_ls_plugin.campaign.act import labels, queue
from hlq_ls_plugin.campaign.act.overrides import (
    NO_OVERLAP,
    REVIEWING,
    SERVING,
    STOPPED,
    SettingsOverride,
)
from hlq_ls_plugin.campaign.act.reopening import reopen_only
from hlq_ls_plugin.campaign.decide import Decision, Stream
from hlq_ls_plugin.campaign.observe.observer import Observer
from hlq_ls_plugin.campaign.state.phases import ENDED, Phase
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.studio.tabs import QUEUE_TAB, REVIEW_TAB, show_tabs
from hlq_ls_plugin.studio.tasks import LABELS_VERSION


class Actor:
    def __init__(self, observer: Observer) -> None:
        self._observer, self._cache = observer, observer.cache
        self._tabs: list[str] | None = None

    def act(
        self, decision: Decision, override: SettingsOverride, spare: Callable[[int], list[int]]
    ) -> None:
        """`spare` finds other tasks that are worth answering while the questions are awaited."""
        cache, observer = self._cache, self._observer
        still_changed: dict[str, Any] = NO_OVERLAP if decision.lower_overlap else {}
        if decision.stream is Stream.STOPPED:
            still_changed = still_changed | STOPPED
        override.change(still_changed)
        labels.withdraw_all_but(cache, decision.keep)
        if decision.phase is Phase.WITHDRAWING:
            return
        if decision.stream is Stream.OURS:
            queue.top_up(cache, observer.queued(), decision.questions, spare, observer.pace.depth)
            queue.ask_again(cache, decision.second_opinions)
            self.serve(override)
        elif decision.phase is Phase.WRITING:
            queue.dequeue(cache, observer.queued())  # in bulk, while each has only this prediction
        reopen_only(cache, decision.second_opinions)
        if decision.predict:
            labels.write_predictions(cache, decision.predict, observer.form.questions)
        if decision.annotate:
            labels.write_annotations(cache, decision.annotate)
        if decision.phase in ENDED:
            self._hand_back(override, still_changed)

    def serve(self, override: SettingsOverride) -> None:
        """Point annotators at the queue, again if someone has changed the settings."""
        if self._observer.queued():
            override.hold(SERVING)
            self._show_tabs([QUEUE_TAB])

    def _hand_back(self, override: SettingsOverride, still_changed: dict[str, Any]) -> None:
        cache = self._cache
        has_labels = bool(cache.project.prediction_counts().get(LABELS_VERSION))
        own_version = override.own("model_version")
        if has_labels and (not own_version or own_version == cache.store.get(Run).backend_title):
            # The review tab sorts, and the form pre-fills, by the project's model version.
            still_changed = still_changed | REVIEWING
        override.hold(still_changed)
        queue.dequeue(cache, cache.tasks)
        self._show_tabs([REVIEW_TAB] * has_labels)

    def _show_tabs(self, titles: list[str]) -> None:
        if titles != self._tabs:
            show_tabs(self._cache.project, titles)
            self._tabs = titles
