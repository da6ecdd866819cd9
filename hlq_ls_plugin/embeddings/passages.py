"""Cuts a text into passages that a model reads whole."""

import math
from itertools import pairwise

from tokenizers import Tokenizer

SPARE_TOKENS = 4  # a passage's first word can take more tokens alone than it did in the text
LONGEST_WORD_TOKENS = 12


class TokenCutter:
    def __init__(self, tokenizer: Tokenizer, limit: int, prompt: str) -> None:
        self._tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._room = limit - len(self._tokenizer.encode(prompt))

    def __call__(self, text: str) -> list[str]:
        """Passages of about equal length, cut between words where the text has any."""
        if len(text.encode()) < self._room:  # a token takes at least a byte
            return [text]
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        if len(tokens) <= self._room:
            return [text]
        size = max(self._room - SPARE_TOKENS - LONGEST_WORD_TOKENS, self._room // 2)
        count = math.ceil(len(tokens) / size)
        words, offsets = tokens.word_ids, tokens.offsets

        def start_of_word(token: int) -> int:
            nearby = range(token, max(token - LONGEST_WORD_TOKENS, 0), -1)
            return offsets[next((t for t in nearby if words[t] != words[t - 1]), token)][0]

        cuts = [start_of_word(len(tokens) * index // count) for index in range(1, count)]
        return [text[start:end] for start, end in pairwise([0, *cuts, len(text)]) if start < end]


def halves(text: str) -> list[str]:
    """Cut at a space near the middle, if there is one."""
    middle = len(text) // 2
    space = text.rfind(" ", middle * 3 // 4, middle)
    cut = space if space > 0 else middle
    return [text[:cut], text[cut:]]


def cut_by_bytes(text: str, limit: int) -> list[str]:
    """For a model whose tokenizer is unknown. Bytes follow tokens better than characters do."""
    if len(text.encode()) <= limit:
        return [text]
    return [piece for half in halves(text) if half.strip() for piece in cut_by_bytes(half, limit)]
