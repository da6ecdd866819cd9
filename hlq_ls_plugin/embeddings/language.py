"""Which text model a project starts with, by the language of its texts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import chardet

from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.text import text_encoder
from hlq_ls_plugin.errors import HlqError

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SAMPLE_TEXTS = 300
CHARACTERS_READ = 300  # of each text
PASSAGE_BYTES = 250  # a shorter passage is often taken for the wrong language
FOREIGN_SHARE = 0.4
CODE = re.compile(r"[!-~]*[0-9/@][!-~]*")  # such as an address or an id
WORD = re.compile(r"[^\W\d_]+")
# Names and keywords can pass for any language, and the English model reads them well. So a text
# in plain ASCII must also have the short words that sentences repeat.
SHORT_WORD = 3
MIN_SHORT_SHARE = 0.06

T = TypeVar("T")


@dataclass(frozen=True)
class TextModel:
    name: str
    is_default: bool = False  # nobody named it and the texts suit it, so another may join it
    cannot_read: bool = False
    notice: str = ""


def sample_of(items: Sequence[T]) -> Sequence[T]:
    return items[:: len(items) // SAMPLE_TEXTS + 1]


def model_for(texts: Sequence[str], english_model: str, cache: Cache) -> TextModel:
    if not are_foreign(texts):
        return TextModel(english_model, is_default=True)
    found = "Many of the texts are not in English"
    try:
        embed([next(filter(str.strip, texts))], text_encoder(MULTILINGUAL), cache)
    except HlqError as error:
        notice = (
            f"{found}, and {english_model} reads only English, so people will have to label more. "
            f"A multilingual model would take over at the next start, but: {error}"
        )
        return TextModel(english_model, cannot_read=True, notice=notice)
    return TextModel(MULTILINGUAL, notice=f"{found}, so hlq reads them with {MULTILINGUAL}.")


def are_foreign(texts: Sequence[str]) -> bool:
    verdicts = list(map(_is_foreign, _passages(sample_of(texts))))
    return sum(verdicts) > FOREIGN_SHARE * len(verdicts)


def _passages(texts: Sequence[str]) -> Iterator[list[str]]:
    """The words of a few texts at a time. Plain ASCII goes apart, so that mixtures show."""
    waiting: dict[bool, list[str]] = {True: [], False: []}
    for text in texts:
        words = WORD.findall(CODE.sub(" ", text[:CHARACTERS_READ]).lower())
        is_ascii = all(map(str.isascii, words))
        waiting[is_ascii] += words
        if len(" ".join(waiting[is_ascii]).encode()) >= PASSAGE_BYTES:
            yield waiting[is_ascii]
            waiting[is_ascii] = []


def _is_foreign(words: list[str]) -> bool:
    passage = " ".join(words)
    short = [word for word in words if 1 < len(word) <= SHORT_WORD]
    if passage.isascii() and len(short) < MIN_SHORT_SHARE * len(words):
        return False
    return chardet.detect(passage.encode())["language"] not in ("en", None)
