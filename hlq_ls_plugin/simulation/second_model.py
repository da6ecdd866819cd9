"""The second text model in a simulated run, where no clock is running."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings import second_model
from hlq_ls_plugin.embeddings.second_model import MIN_ANSWERS, MODEL, SecondModel
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.labeling import Labeler


class SimulatedSecondModel:
    """It starts when a real run's would, and is ready after one annotator's answers meanwhile."""

    def __init__(self, texts: Sequence[str], cache_dir: Path) -> None:
        self._model = SecondModel(texts, cache_dir)
        self._ready_at: int | None = None
        self.notice = ""  # what came of it

    def update(self, labeler: Labeler, answers: int) -> None:
        """Call this after each round."""
        if self.notice or labeler.is_proved:
            return
        if self._ready_at is None and (saving := self._model.saving(answers, labeler.forecast)):
            if not second_model.is_installed():
                self.notice = second_model.how_to_install(saving)
                return
            self._ready_at = answers + self._model.answers_meanwhile
        if self._ready_at is not None and answers >= self._ready_at:
            try:
                labeler.add_vectors(self._model.vectors())
                self.notice = f"The model {MODEL} joined after {answers:,} answers."
            except HlqError as error:
                self.notice = f"A second text model could have saved labels. {error}"


def vectors_for_pilot(
    texts: Sequence[str], tasks: int, forecast: int, cache_dir: Path
) -> Floats | None:
    """The second model's, if a project of `tasks` such texts would get it with this install."""
    model = SecondModel(texts, cache_dir, tasks)
    if second_model.is_installed() and model.saving(MIN_ANSWERS, lambda: forecast):
        with suppress(HlqError):  # the project would go on without it, too
            return model.vectors()
    return None
