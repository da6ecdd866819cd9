"""Checks on what callers hand to the labeler."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling.advice.advisers import ADVISER
from hlq_ls_plugin.labeling.audit.answers import NOBODY
from hlq_ls_plugin.labeling.classes import is_hashable, is_label
from hlq_ls_plugin.labeling.parts import TAGS, Parts


def checked_vectors(X: ArrayLike) -> Floats:
    try:
        vectors = np.asarray(X)
    except ValueError:
        raise InputError("X is ragged: its rows must all have the same length.") from None
    if vectors.size == 0:
        raise InputError("X is empty: it needs at least one row and one column.")
    if vectors.dtype.kind != "f":
        try:
            vectors = vectors.astype(np.float64, casting="unsafe")
        except (TypeError, ValueError):
            raise InputError("X must be dense rows of numbers, all of the same length.") from None
    if vectors.ndim != 2:
        raise InputError(f"X must be 2-D, with one row for each task, not {vectors.ndim}-D.")
    finite = np.isfinite(vectors).all(axis=1)
    if not finite.all():
        raise InputError(f"X has NaN or an infinite value in row {finite.argmin()}.")
    return vectors


def checked_classes(classes: Sequence[Any]) -> list[Any]:
    if isinstance(classes, str):
        raise InputError(f"classes must be a list of labels, not the single string {classes!r}.")
    values = classes.tolist() if isinstance(classes, np.ndarray) else list(classes)
    if not values:
        raise InputError("classes is empty. Name the labels, or pass None to learn them as told.")
    for value in values:
        if not is_hashable(value):
            raise InputError(f"{value!r} cannot be a class. Use a string, a number or a tuple.")
    if any(value is None or value != value for value in values):
        raise InputError("classes must not hold None or NaN, which stand for no label.")
    if len(set(values)) < len(values):
        repeated = next(value for value in values if values.count(value) > 1)
        raise InputError(f"classes has the duplicate {repeated!r}.")
    return values


def checked_parts(parts: Parts | None) -> Parts:
    if not isinstance(parts, Parts | None):
        raise InputError(f"parts must be a Parts(split, join, exclusive), not {parts!r}.")
    return parts or TAGS


def checked_rows(rows: ArrayLike, n: int) -> Ints:
    indices = np.atleast_1d(np.asarray(rows))
    if indices.size == 0:
        return np.empty(0, np.intp)
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise InputError("rows must be a list of whole numbers, as ask() returns them.")
    outside = indices[(indices < 0) | (indices >= n)]
    if len(outside):
        raise InputError(f"There is no row {outside[0]}: rows run from 0 to {n - 1}.")
    return indices


def checked_texts(texts: Sequence[str], n: int) -> list[str]:
    if len(texts) != n:
        raise InputError(f"texts has {len(texts)} entries, but X has {n} rows.")
    if not all(isinstance(text, str) for text in texts):
        raise InputError("texts must all be strings.")
    return list(texts)


def checked_for_each_row(name: str, values: Any, kinds: str, rows: int) -> NDArray[Any]:
    """One value or one for each row, as one for each row. `kinds` are NumPy's type letters."""
    expected = "True or False" if kinds == "b" else "a whole number"
    problem = InputError(f"{name} must be {expected}, or a list with one for each row.")
    try:
        array = np.asarray(values)
    except ValueError:
        raise problem from None
    if array.shape not in ((), (rows,)) or (rows and array.dtype.kind not in kinds):
        raise problem
    return np.broadcast_to(array, rows).astype(bool if kinds == "b" else np.int64)


def checked_annotators(by: Any, rows: int) -> Ints:
    if isinstance(by, list | tuple):
        by = [NOBODY if person is None else person for person in by]
    return checked_for_each_row("by", NOBODY if by is None else by, "iu", rows)


def checked_answers(answers: Any, rows: ArrayLike, name: str = "answers") -> list[Any]:
    if np.ndim(rows) == 0:
        return [answers]
    if isinstance(answers, str) or not isinstance(answers, Iterable):
        raise InputError(f"{name} must be a list with a label for each row, not {answers!r}.")
    labels = list(answers)
    if len(labels) != np.size(rows):
        raise InputError(f"Got {len(labels)} {name} for {np.size(rows)} rows.")
    return labels


def checked_scores(scores: Any, rows: int) -> Floats:
    """An adviser's scores, with NaN where there is none."""
    if scores is None:
        return np.full(rows, np.nan)
    problem = InputError(f"Advice scores must be one number, or None, for each of {rows} rows.")
    values = np.atleast_1d(np.asarray(scores, object))
    if values.shape != (rows,):
        raise problem
    try:
        return np.array([value if is_label(value) else np.nan for value in values], float)
    except (TypeError, ValueError):
        raise problem from None


def checked_advice(advice: Any, scores: Any) -> dict[str, tuple[list[Any], Floats]]:
    """Each adviser's labels and scores, by its name."""
    if not isinstance(advice, Mapping):
        advice = {} if advice is None else {ADVISER: advice}
    if not isinstance(scores, Mapping):
        if scores is not None and len(advice) != 1:
            raise InputError("advice_scores needs advice, and with several advisers their names.")
        scores = dict.fromkeys(advice, scores)
    if unknown := [name for name in scores if name not in advice]:
        raise InputError(f"advice_scores names {unknown[0]!r}, but advice does not.")
    found = {}
    for name, given in advice.items():
        if (
            isinstance(given, str)
            or not isinstance(given, Iterable)
            or getattr(given, "ndim", 1) > 1
        ):
            raise InputError("advice must be a list with a label, or None, for each row.")
        labels = list(given)
        found[name] = labels, checked_scores(scores.get(name), len(labels))
    return found


def checked_size(X: Floats | None, advice: dict[str, tuple[list[Any], Floats]]) -> int:
    """The number of rows, on which the vectors and every adviser must agree."""
    sizes = {f"the advice of {name!r}": len(labels) for name, (labels, _) in advice.items()}
    sizes |= {} if X is None else {"X": len(X)}
    if not any(sizes.values()):
        raise InputError("X is needed, unless there is advice.")
    if len(set(sizes.values())) > 1:
        counts = ", ".join(f"{size} in {name}" for name, size in sizes.items())
        raise InputError(f"Each row needs one entry, but there are {counts}.")
    return max(sizes.values())


def check_promised_classes(promised: Iterable[Any], classes: list[Any]) -> None:
    for label in promised:
        if not classes:
            raise InputError("A recall promise needs the list of classes. Pass classes.")
        if label not in classes:
            known = ", ".join(map(repr, classes[:20]))
            raise InputError(
                f"recall names {label!r}, which is no class. The classes are: {known}."
            )
