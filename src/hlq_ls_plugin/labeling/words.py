"""Word features, which catch the keywords that an embedding blurs."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

MAX_FEATURES = 50_000
MAX_CHARACTERS = 2_000


def word_features(texts: Sequence[str]) -> sparse.csr_array | None:
    """TF-IDF of words and word pairs, or None if the texts share no word."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(
        ngram_range=(1, 2),
        token_pattern=r"\w+|[^\w\s]",
        min_df=2,
        max_features=MAX_FEATURES,
        sublinear_tf=True,
        dtype=np.float32,
    )
    try:
        return sparse.csr_array(vectorizer.fit_transform(t[:MAX_CHARACTERS] for t in texts))
    except ValueError:
        return None
