"""A slower text model, which joins the quick one where it saves more time than it takes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from threading import Lock

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.models import missing_extra
from hlq_ls_plugin.embeddings.text import TextEncoder
from hlq_ls_plugin.progress import progress

MODEL = "intfloat/e5-small-v2"
LAYERS = 10  # of 12. The last two are tuned for search, and blur a text's form and tone.
CHARACTERS_READ = 4_000
CHARACTERS_AT_ONCE = 8_000  # a few seconds of work, after which it is cached and may stop

# What the model costs and saves, from benchmarks/labels.py on two cores.
CHARACTERS_PER_SECOND = 10_000
SECONDS_TO_LOAD = 10
USUAL_SAVING = 0.25  # of the answers still to come
# What an answer is taken to cost: a moment to decide, and the time to read the text.
SECONDS_PER_ANSWER = 4
CHARACTERS_READ_PER_SECOND = 25

MIN_TASKS, MAX_TASKS = 1_000, 250_000  # fewer mostly pay for the audit; more take too much memory
MIN_ANSWERS = 40  # before these, a forecast says little
MIN_TO_GO = 100
GROWTH = 1.25  # of the answers, between two looks at the forecast

_encoder_lock = Lock()  # a tokenizer cannot serve two threads at once


class Stopped(Exception):
    """The vectors are no longer wanted."""


@cache
def second_encoder() -> TextEncoder:
    return TextEncoder(MODEL, "", layers=LAYERS)


class SecondModel:
    """For the texts of a project, or for a sample of its `tasks`."""

    def __init__(self, texts: Sequence[str], cache_dir: Path, tasks: int | None = None) -> None:
        self._texts = [text.strip()[:CHARACTERS_READ] for text in texts]
        self._cache_dir, self._tasks = cache_dir, tasks or len(texts)
        self._next_look = MIN_ANSWERS
        self._saving = 0

    def saving(self, answers: int, forecast: Callable[[], int], annotators: int = 1) -> int:
        """The answers that it should save from here, or 0 if they take less time than it does."""
        if answers >= self._next_look and MIN_TASKS <= self._tasks <= MAX_TASKS:
            self._next_look, to_go = round(GROWTH * answers), forecast() - answers
            saving = round(USUAL_SAVING * (to_go - annotators * self.answers_meanwhile))
            pays = saving > self.answers_meanwhile
            self._saving = saving if pays and to_go >= MIN_TO_GO else 0
        return self._saving

    @cached_property
    def answers_meanwhile(self) -> int:
        """That one annotator gives while the texts are embedded."""
        characters = sum(map(len, set(self._texts))) * self._tasks / len(self._texts)
        computing = SECONDS_TO_LOAD + characters / CHARACTERS_PER_SECOND
        reading = sum(map(len, self._texts)) / len(self._texts) / CHARACTERS_READ_PER_SECOND
        return round(computing / (SECONDS_PER_ANSWER + reading))

    def vectors(self, is_wanted: Callable[[], bool] = lambda: True) -> Floats:
        """An empty text gets the mean vector. Raises `Stopped`, or `HlqError` if it cannot load."""
        distinct, found = sorted(set(self._texts) - {""}, key=lambda t: (len(t), t)), []
        vector_cache = Cache(self._cache_dir)
        with progress("Embedding with a second model", len(distinct)) as advance:
            for part in _parts(distinct):
                if not is_wanted():
                    raise Stopped
                with _encoder_lock:
                    found.append(embed(part, second_encoder(), vector_cache).vectors)
                advance(len(part))
        vectors = np.vstack(found or [np.zeros((1, 1), np.float32)])
        place = {text: index for index, text in enumerate(distinct)}
        with_mean = np.vstack([vectors, vectors.mean(axis=0)])
        return with_mean[[place.get(text, -1) for text in self._texts]]


def is_installed() -> bool:
    return missing_extra("models") is None


def how_to_install(saving: int) -> str:
    return (
        f"A second text model would save about {saving:,} answers, going by our benchmarks, where "
        "it saved from almost none to over a third. In your copy of hlq, run: "
        f"{missing_extra('models')} and start again. Every answer is kept."
    )


def _parts(texts: list[str]) -> Iterator[list[str]]:
    part, characters = [], 0
    for text in texts:
        part.append(text)
        if (characters := characters + len(text)) >= CHARACTERS_AT_ONCE:
            yield part
            part, characters = [], 0
    if part:
        yield part
