"""Small models whose spans and boxes benchmarks/regions.py certifies, and the tasks for them."""

import json
import re
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.special import softmax
from sklearn.feature_extraction import DictVectorizer
from sklearn.svm import LinearSVC

from hlq_ls_plugin.demo.projects import png_uri

SIDE = 128


def tagged_texts(path: Path, count: int) -> list[tuple[dict, list, list, float]]:
    """The first `count` texts, each with people's spans, and those and the score of a tagger.

    The tagger is a linear classifier of words, trained on the other texts.
    """
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    words = DictVectorizer()
    X = words.fit_transform(word for row in rows[count:] for word in _features(row))
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    model = LinearSVC(C=0.2, tol=1e-2).fit(X, [tag for row in rows[count:] for tag in _tags(row)])
    found = []
    for row in rows[:count]:
        chances = softmax(4 * model.decision_function(words.transform(_features(row))), axis=1)
        spans = []
        for (start, end), tag in zip(_words(row), model.classes_[chances.argmax(1)], strict=True):
            if tag != "O" and tag[0] == "I" and spans and spans[-1][2] == tag[2:]:
                spans[-1][1] = end
            elif tag != "O":
                spans.append([start, end, str(tag[2:])])
        score = float(chances.max(axis=1).prod())
        found.append(({"text": row["text"]}, _values(row["spans"]), _values(spans), score))
    return found


def _words(row: dict) -> list[tuple[int, int]]:
    return [word.span() for word in re.finditer(r"\w+|[^\w\s]", row["text"])]


def _features(row: dict) -> list[dict]:
    words = [row["text"][start:end] for start, end in _words(row)]
    padded = ["<"] * 3 + [word.lower() for word in words] + [">"] * 3
    shapes = ["", *("A" if w.istitle() else "0" if w.isdigit() else "a" for w in words), ""]
    return [
        {f"word {k}": padded[i + k] for k in range(7)}
        | {f"pair {k}": " ".join(padded[i + k : i + k + 2]) for k in range(1, 5)}
        | {f"before {word}": 0.3 for word in padded[3 : i + 3]}
        | {f"after {word}": 0.3 for word in padded[i + 4 : -3]}
        | {"shapes": "".join(shapes[i : i + 3]), "end": word[-3:]}
        for i, word in enumerate(words)
    ]


def _tags(row: dict) -> list[str]:
    return [
        next((f"{'IB'[start == a]}-{name}" for a, b, name in row["spans"] if a <= start < b), "O")
        for start, _ in _words(row)
    ]


def _values(spans: list) -> list[dict]:
    return [{"start": start, "end": end, "labels": [name]} for start, end, name in spans]


def detected_shapes(count: int) -> list[tuple[dict, list, list, float]]:
    """Generated images of discs and squares, with the true boxes and those of a simple detector.

    It takes each dark patch for a shape, so it fails where shapes touch or are faint.
    """
    rng, found, (y, x) = np.random.default_rng(0), [], np.mgrid[:SIDE, :SIDE]
    for _ in range(count):
        pixels, true = rng.normal(220, 12, (SIDE, SIDE)), []
        for _ in range(rng.integers(1, 4)):
            radius, name = rng.integers(7, 15), str(rng.choice(["Disc", "Square"]))
            cx, cy = rng.integers(radius, SIDE - radius, 2)
            order = 2 if name == "Disc" else np.inf
            pixels[np.linalg.norm([x - cx, y - cy], order, axis=0) <= radius] -= rng.uniform(
                42, 150
            )
            true.append(_box(cx - radius, cy - radius, 2 * radius + 1, 2 * radius + 1, name))
        patches = ndimage.label(ndimage.gaussian_filter(pixels, 1) < 180)[0]
        boxes, scores = [], []
        for index, (rows, columns) in enumerate(ndimage.find_objects(patches), start=1):
            patch = patches[rows, columns] == index
            name = "Square" if patch.mean() > 0.87 else "Disc"
            boxes.append(_box(columns.start, rows.start, *patch.shape[::-1], name))
            usual = 0.99 if name == "Square" else 0.77
            scores.append(min(patch.shape) / max(patch.shape) * (1 - abs(patch.mean() - usual)))
        image = {"image": png_uri(pixels.clip(0, 255))}
        found.append((image, true, boxes, float(min(scores, default=0))))
    return found


def _box(x: int, y: int, width: int, height: int, name: str) -> dict:
    place = {"x": x, "y": y, "width": width, "height": height}
    return {key: 100 * int(pixels) / SIDE for key, pixels in place.items()} | {
        "rectanglelabels": [name]
    }
