"""Word features, which catch the keywords that an embedding blurs."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from hlq_ls_plugin.arrays import Ints

MAX_FEATURES = 50_000
MAX_CHARACTERS = 2_000
UNSPACED = r"\u0e00-\u0e7f\u3040-\u9fff"  # in Thai, Japanese and Chinese, a character is a token
TOKEN = rf"[^\W{UNSPACED}]+|\S"
NAME_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")  # card_lost and CardLost are two words


class Words:
    """TF-IDF of the words and word pairs in the texts, and in the classes' names."""

    def __init__(self, texts: Sequence[str], classes: list[Any]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._classes = classes
        self._vectorizer = TfidfVectorizer(
            ngram_range=(1, 2),
            token_pattern=TOKEN,
            min_df=2,
            max_features=MAX_FEATURES,
            sublinear_tf=True,
            dtype=np.float32,
        )
        # The two extra texts keep the vocabulary from being empty, which is an error.
        documents = [*(text[:MAX_CHARACTERS] for text in texts), ".", "."]
        self.of_tasks = sparse.csr_array(self._vectorizer.fit_transform(documents))

    def of_classes(self, codes: Ints) -> sparse.csr_array:
        return self.of_names([self._classes[code] for code in codes])

    def of_names(self, names: Sequence[Any]) -> sparse.csr_array:
        spaced = [NAME_BREAK.sub(" ", name) if isinstance(name, str) else "" for name in names]
        return sparse.csr_array(self._vectorizer.transform(spaced))
