"""Saved states: opening older formats, and carrying on under other classes."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hlq_ls_plugin.arrays import State
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import checks
from hlq_ls_plugin.labeling.audit.answers import NOBODY, OPEN
from hlq_ls_plugin.labeling.audit.purity import ACTIVE, FOR_PEOPLE, PURE
from hlq_ls_plugin.labeling.classes import classes_named, names_of

FORMAT = 2
CLASSES_CHANGED = (
    "The classes have changed, so earlier answers were given to another question. "
    "Machine labels return after a new audit."
)


def with_classes(state: State, names: Sequence[Any]) -> dict[str, NDArray[Any]]:
    """The same state with its classes renamed by position. Its answers and audit are kept."""
    renamed, count = upgraded(state), int(state["class_count"])
    if len(names) != count:
        raise InputError(f"The state has {count} classes, but {len(names)} names were given.")
    return renamed | {"classes": names_of(checks.checked_classes(names) if count else [])}


def upgraded(state: State) -> dict[str, NDArray[Any]]:
    if not {"strategy", "delta", "class_count"} <= set(state):
        raise InputError("state must be what Labeler.state() returned.")
    version = int(state.get("format", 1))
    if version > FORMAT:
        raise InputError(f"The state has format {version}. It needs a newer hlq-ls-plugin.")
    return dict(state) if version == FORMAT else _from_format_1(state)


def checked_state(state: State, strategy: str, delta: float, n: int) -> State:
    """The state in today's format, if a run with these settings and `n` rows can take it up."""
    state = upgraded(state)
    if str(state["strategy"]) != strategy or float(state["delta"]) != delta:
        raise InputError(
            f"This run began with strategy {state['strategy']} and delta {state['delta']}. "
            "Its proof needs both to stay the same."
        )
    if len(state["first_current"]) > n:
        raise InputError("The state is from a run with more rows than X has.")
    return state


def resumed(state: State, classes: list[Any] | None) -> tuple[State, list[Any]]:
    """The state to carry on from under `classes`, and the classes in the order of its codes."""
    if "classes" not in state:  # format 1 knew its classes only by position
        count = int(state["class_count"])
        if len(classes or []) < count:
            raise InputError(f"This state has {count} unnamed classes. Pass them, in their order.")
        state = with_classes(state, (classes or [])[:count])
    old = state["classes"].tolist()
    if classes is None:
        return state, classes_named(old)
    named = dict(zip(names_of(classes).tolist(), classes, strict=True))
    if set(named) == set(old):
        return state, [named[name] for name in old]
    return for_new_question(state, classes), classes


def for_new_question(state: State, classes: list[Any]) -> State:
    """What is left of a state once the classes have changed.

    The audit is void. Answered tasks are asked again, since their annotators had other choices.
    Those whose labels were already excluded from the certificate keep them.
    """
    code_of = {name: code for code, name in enumerate(names_of(classes).tolist())}
    new_code = np.array([code_of.get(name, OPEN) for name in state["classes"].tolist()], np.int32)
    current = state["first_current"].copy()
    answered = np.flatnonzero(current >= 0)
    current[answered] = np.where(state["excluded"][answered], new_code[current[answered]], OPEN)
    had_labels = state["stands"] and state["covered"].any()
    return {
        "first_current": current,
        "first_by": np.where(current == OPEN, NOBODY, state["first_by"]),
        "excluded": state["excluded"] & (current >= 0),
        "questions": answered[current[answered] == OPEN],
        "withdrawal": np.asarray(CLASSES_CHANGED if had_labels or state["withdrawal"] else ""),
    }


def _from_format_1(old: State) -> dict[str, NDArray[Any]]:
    """Format 1 did not record which answers were asked for. Those that it trusted stay trusted,
    except on tasks that had a machine label."""
    current = old["current"]
    own = _adaptive_from_format_1(old) if "certified" in old else _paper_from_format_1(old)
    dropped = ("current", "evidence", "asked", "certified")
    trusted = np.where(own["covered"] & ~own["first_asked"], OPEN, old["evidence"])
    return {
        **{key: value for key, value in old.items() if key not in dropped},
        **own,
        "format": np.asarray(FORMAT),
        "first_current": current,
        "first_trusted": trusted,
        "first_asked": own["first_asked"] | (trusted != OPEN) & (current != OPEN),
        "first_by": np.full(len(current), NOBODY),
        "excluded": np.zeros(len(current), bool),
        "stands": np.asarray(own["covered"].any()),
        "withdrawal": np.asarray(""),
    }


def _adaptive_from_format_1(old: State) -> State:
    rows = np.arange(len(old["current"]))
    is_unanswered = old["current"] < 0
    drawn = np.isin(rows, old["draw_row"]) & ~(old["certified"] & is_unanswered)
    return {
        "questions": old["asked"],
        "first_asked": np.isin(rows, old["asked"]) | drawn,
        "live_people": np.asarray(1),
        "frozen_people": np.asarray(1),
        "frozen_rows": old["certified"],
        "covered": old["certified"],
        "machine_label": np.where(old["certified"], old["frozen_guess"], OPEN),
    }


def _paper_from_format_1(old: State) -> State:
    clusters, cluster_of = json.loads(str(old["sampled"])), old["cluster_of"]
    drawn = [row for cluster in clusters for row in cluster["sample"]]
    asked = np.isin(np.arange(len(cluster_of)), drawn) | (cluster_of == FOR_PEOPLE)
    pure = [cluster["label"] if cluster["status"] == PURE else OPEN for cluster in clusters]
    label = np.array([*pure, OPEN, OPEN])[cluster_of]
    was_sampling = any(cluster["status"] == ACTIVE for cluster in clusters)
    was_finished = not was_sampling and (label[old["current"] == OPEN] >= 0).all()
    covered = (label >= 0) & ~asked & was_finished
    return {
        "first_asked": asked,
        "covered": covered,
        "machine_label": np.where(covered, label, OPEN),
    }
