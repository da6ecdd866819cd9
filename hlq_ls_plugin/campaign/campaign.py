"""One turn of the loop: read what changed, tell the labeler, top up the queue, write back."""

import time
from pathlib import Path
from typing import Any

from hlq_ls_plugin.campaign import writeback
from hlq_ls_plugin.campaign.mirror import Mirror
from hlq_ls_plugin.campaign.publish import Publisher, Turn
from hlq_ls_plugin.campaign.queue import dequeue
from hlq_ls_plugin.campaign.roster import Roster
from hlq_ls_plugin.campaign.standing import Standing
from hlq_ls_plugin.campaign.status import ENDED, Status, amend_status
from hlq_ls_plugin.campaign.store import Store
from hlq_ls_plugin.campaign.takeover import NO_OVERLAP, REVIEWING, SERVING, STOPPED, Takeover
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tabs import QUEUE_TAB, REVIEW_TAB, show_tabs
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, QUEUE_VERSION


class Campaign:
    """The caller must hold the store's lock."""

    def __init__(self, project: Project, store: Store, cache_dir: Path) -> None:
        self._project, self._store, self._cache_dir = project, store, cache_dir
        self._publisher = Publisher(store, project.id)
        self._standing: Standing | None = None
        self._tabs: list[str] | None = None
        self._closed_at: float | None = None  # when the queue was closed for the write-back
        self._held: set[int] = set()  # tasks that annotators may still be finishing
        self._settled: Status | None = None  # the last status, if that turn left nothing to do

    def observe(self) -> None:
        """Bring the stored labels up to date, changing nothing in Label Studio."""
        standing, _, _ = self._read()
        if roster := self._enrol(standing):
            turn = self._decide(standing, roster)
            ended = self._store.note("status", {}).get("phase")
            self._publisher.publish(turn, ended if turn.complete and ended in ENDED else None)

    def step(self) -> Status:
        standing, takeover, changed = self._read()
        settled, self._settled = self._settled, None
        if settled and not changed:
            if settled.phase not in ENDED:
                self._serve(standing, takeover)
            self._settled = settled
            return settled
        roster = self._enrol(standing)
        if roster is None:
            self._settled = Status(self._project.id, "empty", takeover.settings["title"])
            self._settled.save(self._store)
            return self._settled
        turn = self._decide(standing, roster)
        phase = self._act(turn, takeover)
        status = self._publisher.publish(turn, phase)
        self._settled = None if phase == "writing" else status
        return status

    def _read(self) -> tuple[Standing, Takeover, bool]:
        settings, options = self._project.settings(), self._store.options()
        self._check_identity(settings)
        standing, config = self._standing, settings["label_config"]
        if standing is None or (standing.config, standing.options) != (config, options):
            standing = Standing(self._project, self._store, config, options, self._cache_dir)
            self._standing, self._settled = standing, None
            amend_status(self._store, self._project.id, title=settings["title"])
        takeover = Takeover(self._project, self._store, settings)
        return standing, takeover, standing.read(settings, takeover.own("maximum_annotations"))

    def _check_identity(self, settings: dict[str, Any]) -> None:
        known = self._store.note("project_created_at")
        if known is None:
            counts = self._project.prediction_counts()
            if counts.get(QUEUE_VERSION) or counts.get(LABELS_VERSION):
                raise HlqError(
                    "This project holds the work of an hlq run that this state folder does not "
                    "know. Point --state-dir at that run's folder. If it is lost, `hlq undo --yes` "
                    "clears the machine labels, and a new run reuses the people's."
                )
            self._store.save(project_created_at=settings["created_at"])
        elif known != settings["created_at"]:
            raise HlqError(
                f"The stored run is of an earlier project {self._project.id} at this address. "
                "`hlq undo --yes` forgets it, or use another --state-dir."
            )

    def _enrol(self, standing: Standing) -> Roster | None:
        if standing.mirror.tasks and not self._store.note("classes"):
            amend_status(
                self._store, self._project.id, phase="preparing", tasks=len(standing.verdicts)
            )
        return standing.enrol()

    def _decide(self, standing: Standing, roster: Roster) -> Turn:
        labeler, budget = roster.labeler, standing.options.budget
        human_labels = sum(verdict.state == "labelled" for verdict in standing.verdicts.values())
        spent = 0 < budget <= human_labels
        questions = [] if spent else roster.ids_of(labeler.ask(at_least=standing.queue.depth))
        result = labeler.result()
        machine, for_people = standing.share_out(roster, result)
        complete = labeler.strategy.review() and not for_people
        roster.save()  # a draw is stored before anyone can see it
        return Turn(standing, roster, result, machine, questions + for_people, complete, spent)

    def _act(self, turn: Turn, takeover: Takeover) -> str | None:
        """Change Label Studio to match the turn. Returns the phase, if it is past labelling."""
        standing, mirror = turn.standing, turn.standing.mirror
        # With overlap, one machine annotation would send its task back to people.
        must_clear = not turn.complete and takeover.own("maximum_annotations") > 1
        writeback.withdraw_all_but(mirror, {} if must_clear else turn.machine)
        if turn.complete:
            return self._write(turn, takeover)
        self._closed_at = None
        if turn.spent:
            self._hand_back(takeover, mirror, {})
            return "budget"
        standing.queue.fill(turn.questions, turn.spare)
        self._serve(standing, takeover)
        return None

    def _serve(self, standing: Standing, takeover: Takeover) -> None:
        if standing.queue.scores():
            takeover.hold(SERVING)
            self._show_tabs([QUEUE_TAB])

    def _write(self, turn: Turn, takeover: Takeover) -> str:
        standing, mirror = turn.standing, turn.standing.mirror
        annotate = standing.options.writes_annotations(standing.form)
        lowered = NO_OVERLAP if annotate and takeover.own("maximum_annotations") > 1 else {}
        takeover.change(lowered)
        if self._closed_at is None:
            if annotate and standing.queue.scores():
                takeover.change(STOPPED)
            self._held = standing.queue.close()
            self._closed_at = time.monotonic()
            self._publisher.publish(turn, "writing")
        if time.monotonic() - self._closed_at >= standing.options.grace_seconds:
            self._held = set()
        self._held &= turn.machine.keys()  # the others have been answered
        labels = {task: label for task, label in turn.machine.items() if task not in self._held}
        writeback.write_predictions(mirror, labels, standing.form.control)
        writeback.withdraw_all_but(mirror, turn.machine)  # a doubled prediction would convert twice
        if annotate:
            writeback.write_annotations(mirror, labels)
            writeback.withdraw_all_but(mirror, turn.machine)  # wherever a person raced us
        if self._held:
            return "writing"
        self._hand_back(takeover, mirror, lowered)
        return "finished" if annotate or not turn.machine else "review"

    def _hand_back(self, takeover: Takeover, mirror: Mirror, still_changed: dict[str, Any]) -> None:
        has_labels = bool(self._project.prediction_counts().get(LABELS_VERSION))
        own_version = takeover.own("model_version")
        if has_labels and (not own_version or own_version == self._store.note("backend_title")):
            # The review tab sorts, and the form pre-fills, by the project's model version.
            still_changed = still_changed | REVIEWING
        takeover.hold(still_changed)
        dequeue(mirror, mirror.tasks)
        self._show_tabs([REVIEW_TAB] * has_labels)

    def _show_tabs(self, titles: list[str]) -> None:
        if titles != self._tabs:
            show_tabs(self._project, titles)
            self._tabs = titles
