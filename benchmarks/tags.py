"""Counts the human labels for tags and forms, learnt part by part and as whole combinations.

    python benchmarks/tags.py FOLDER --tagged tags_banking.jsonl --cache CACHE

FOLDER is that of labels.py. The tagged file has a `text` and its `tags` on each line. The other
sets are made from FOLDER's, 2,000 tasks each, and their docstrings say how.
"""

import argparse
import json
import time
from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from cases import load

from hlq_ls_plugin import labeling
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.text import text_encoder

MODEL = "Xenova/all-MiniLM-L6-v2"
TASKS = 2000
TAGS = 8
TAG_SHARE = 0.2


@dataclass(frozen=True)
class Form:
    X: np.ndarray
    texts: list[str] | None
    answers: list[frozenset]  # of (question, option) pairs; the question "tags" takes several


def as_tags(tag_sets) -> list[frozenset]:
    return [frozenset(("tags", str(tag)) for tag in tags) for tags in tag_sets]


def as_choices(*columns) -> list[frozenset]:
    rows = zip(*columns, strict=True)
    return [frozenset((f"q{i}", str(option)) for i, option in enumerate(row)) for row in rows]


class Sets:
    def __init__(self, folder: Path, tagged: Path, cache: Path) -> None:
        self._folder, self._tagged, self._cache = folder, tagged, cache

    def banking_48_tags(self) -> Form:
        """The tagged file as it is."""
        rows = [json.loads(line) for line in self._tagged.read_text("utf-8").splitlines()]
        return self._embedded([row["text"] for row in rows], as_tags(row["tags"] for row in rows))

    def banking_8_tags(self) -> Form:
        """Only its eight most frequent tags."""
        form = self.banking_48_tags()
        counts = Counter(pair for pairs in form.answers for pair in sorted(pairs))
        kept = {pair for pair, _ in counts.most_common(TAGS)}
        return Form(form.X, form.texts, [pairs & kept for pairs in form.answers])

    def topics(self) -> Form:
        """Eight independent tags. A text has one clinc_domains request for each of its tags."""
        case, rng = self._load("clinc_domains"), np.random.default_rng(0)
        *topics, filler = np.unique(case.named_y)[: TAGS + 1]
        pools = {t: list(np.flatnonzero(case.named_y == t)) for t in (*topics, filler)}
        tags = [np.compress(rng.random(TAGS) < TAG_SHARE, topics).tolist() for _ in range(TASKS)]
        rows = ([pools[topic].pop() for topic in rng.permutation(own or [filler])] for own in tags)
        return self._embedded(
            [". ".join(case.texts[i] for i in own) for own in rows], as_tags(tags)
        )

    def phrases(self) -> Form:
        """Eight independent tags. Each adds one of 12 fixed requests to an unrelated text."""
        case, rng = self._load("clinc_domains"), np.random.default_rng(1)
        topics, fillers = np.unique(case.named_y)[:TAGS], self._load("snips").texts[:TASKS]
        phrases = {
            t: [case.texts[i] for i in np.flatnonzero(case.named_y == t)[:12]] for t in topics
        }
        tags = [topics[rng.random(TAGS) < TAG_SHARE] for _ in fillers]
        texts = [
            ". ".join(rng.permutation([filler, *(rng.choice(phrases[tag]) for tag in own)]))
            for filler, own in zip(fillers, tags, strict=True)
        ]
        return self._embedded(texts, as_tags(tags))

    def directions(self) -> Form:
        """Eight nearly independent tags on banking77: the top fifth along a principal axis."""
        case = self._load("banking77")
        centred = case.X[:TASKS] - case.X[:TASKS].mean(axis=0)
        along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -TAGS:]
        along *= np.sign((along**3).sum(axis=0))  # an axis's sign is arbitrary
        has = along > np.quantile(along, 1 - TAG_SHARE, axis=0)
        return Form(case.X[:TASKS], case.texts[:TASKS], as_tags(map(np.flatnonzero, has)))

    def keywords(self) -> Form:
        """Eight nearly independent tags on banking77: whether the text has a certain word."""
        case = self._load("banking77")
        words = {"card", "how", "can", "account", "what", "why", "transfer", "money"}
        tags = (words & set(text.lower().replace("?", " ").split()) for text in case.texts[:TASKS])
        return Form(case.X[:TASKS], case.texts[:TASKS], as_tags(tags))

    def two_questions(self) -> Form:
        """A snips request and a text message in one text: the intent, and whether it is spam."""
        cases = [self._load(name) for name in ("snips", "sms_spam")]
        texts = [" ".join(case.texts[row] for case in cases) for row in range(TASKS)]
        return self._embedded(texts, as_choices(*(case.named_y[:TASKS] for case in cases)))

    def three_questions(self) -> Form:
        """Three pendigits rows side by side, with a question for each digit."""
        case = self._load("pendigits")
        X, y = np.split(case.X[: 3 * TASKS], 3), np.split(case.y[: 3 * TASKS], 3)
        return Form(np.hstack(X), None, as_choices(*y))

    def two_levels(self) -> Form:
        """The snips intent, and a first question that follows from it."""
        case = self._load("snips")
        intent = case.named_y[:TASKS]
        kind = np.where(np.char.startswith(intent.astype(str), "Search"), "search", "action")
        return Form(case.X[:TASKS], case.texts[:TASKS], as_choices(kind, intent))

    def one_tag_each(self) -> Form:
        """clinc_domains as tags, of which every task happens to have exactly one."""
        case = self._load("clinc_domains")
        return Form(case.X[:TASKS], case.texts[:TASKS], as_tags(case.named_y[:TASKS, None]))

    def mostly_one_tag(self) -> Form:
        """clinc_domains as tags. One text in ten joins two requests, and has the tags of both."""
        case = self._load("clinc_domains")
        rows = [[row] if row % 10 else [row, TASKS + row] for row in range(TASKS)]
        texts = [". ".join(case.texts[row] for row in own) for own in rows]
        return self._embedded(texts, as_tags(case.named_y[own] for own in rows))

    def bundles(self) -> Form:
        """Each clinc_domains class as its own two of five tags, so tags mean little alone."""
        case, pairs = self._load("clinc_domains"), list(combinations(range(5), 2))
        return Form(
            case.X[:TASKS],
            case.texts[:TASKS],
            as_tags(pairs[y] for y in np.unique(case.y, return_inverse=True)[1][:TASKS]),
        )

    def _load(self, name: str):
        return load(self._folder / f"{name}.npz")

    def _embedded(self, texts: list[str], answers: list[frozenset]) -> Form:
        return Form(embed(texts, text_encoder(MODEL), Cache(self._cache)).vectors, texts, answers)


SETS = [name for name in vars(Sets) if not name.startswith("_")]


def run(form: Form, by_parts: bool, seed: int, **settings) -> dict:
    """Labels are sorted tuples, which the labeler takes as whole classes unless given parts."""
    truth, started = [tuple(sorted(pairs)) for pairs in form.answers], time.process_time()
    if by_parts:
        exclusive = {question for label in truth for question, _ in label} - {"tags"}
        settings["parts"] = labeling.Parts(iter, lambda pairs: tuple(sorted(pairs)), exclusive)
    labeler = labeling.Labeler(form.X, texts=form.texts, seed=seed, **settings)
    while not labeler.done:
        rows = labeler.ask()
        labeler.tell(rows, [truth[row] for row in rows])
    result = labeler.result()
    return {
        "labels": int(result.by_human.sum()),
        "error": np.mean([a != b for a, b in zip(result.labels, truth, strict=True)]),
        "seconds": time.process_time() - started,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tagged", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the embeddings")
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[10, 11, 12])
    args = parser.parse_args()
    sets = Sets(args.folder, args.tagged, args.cache)
    print("| Set | Combinations | Whole | By parts | Worst error |\n|---|--:|--:|--:|--:|")
    for name in args.sets:
        form = getattr(sets, name)()
        whole, parts = ([run(form, flag, seed) for seed in args.seeds] for flag in (False, True))
        means = (np.mean([one["labels"] for one in runs]) for runs in (whole, parts))
        cells = " | ".join(f"{number:,.0f}" for number in (len(set(form.answers)), *means))
        print(f"| {name} | {cells} | {max(one['error'] for one in parts):.1%} |", flush=True)


if __name__ == "__main__":
    main()
