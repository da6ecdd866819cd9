"""The classes of a run, and how a state names them."""

import ast
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling.audit.answers import UNRESOLVED


def codes_of(labels: Iterable[Any], classes: Sequence[Any]) -> Ints:
    """Each label's class index. None stands for a skip."""
    codes, found = {None: UNRESOLVED} | {label: code for code, label in enumerate(classes)}, []
    for label in labels:
        if not is_hashable(label) or label not in codes:
            known = ", ".join(map(repr, classes[:20]))
            raise InputError(f"Unknown label {label!r}. The classes are: {known}.")
        found.append(codes[label])
    return np.array(found, np.int32)


def labels_of(codes: Ints, classes: Sequence[Any]) -> NDArray[Any]:
    """None for a negative code. Without any, the array has the classes' own type."""
    kinds = {type(label) for label in classes}
    if len(kinds) == 1 and np.isscalar(classes[0]) and (codes >= 0).all():
        return np.array(classes)[codes]
    return np.fromiter([*classes, None], object)[np.maximum(codes, -1)]


def is_hashable(label: Any) -> bool:
    if isinstance(label, tuple):
        return all(map(is_hashable, label))
    return isinstance(label, Hashable)


def is_label(value: Any) -> bool:
    """False for what cannot be a class: None, NaN, pandas' NA, or a list."""
    return is_hashable(value) and value is not None and _equals_itself(value)


def names_of(classes: Iterable[Any]) -> NDArray[np.str_]:
    """The classes as text that `numpy.savez` can store, the same in every process."""
    return np.array([_name(label) for label in classes], np.str_)


def classes_named(names: Iterable[str]) -> list[Any]:
    classes = []
    for name in names:
        try:
            classes.append(_value(ast.parse(name, mode="eval").body))
        except (ValueError, SyntaxError):
            raise InputError(f"The state cannot rebuild its class {name}. Pass classes.") from None
    return classes


def _equals_itself(value: Any) -> bool:
    is_equal = value == value
    return isinstance(is_equal, bool | np.bool_) and bool(is_equal)


def _value(node: ast.expr) -> Any:
    """As `ast.literal_eval`, with the frozensets that `_name` writes."""
    match node:
        case ast.Call(func=ast.Name(id="frozenset"), args=[ast.List(elts=elements)]):
            return frozenset(map(_value, elements))
        case ast.Tuple(elts=elements):
            return tuple(map(_value, elements))
    return ast.literal_eval(node)


def _name(label: Any) -> str:
    if isinstance(label, np.generic):
        return _name(label.item())
    if isinstance(label, tuple):
        return "(" + "".join(f"{_name(part)}, " for part in label) + ")"
    if isinstance(label, frozenset):
        return f"frozenset([{', '.join(sorted(map(_name, label)))}])"
    return repr(label)
