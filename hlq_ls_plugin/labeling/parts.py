"""Labels that have parts: a set of tags, or the answers to the questions of a form."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling.classes import is_hashable

Pair = tuple[str, Any]  # a question, and an option that was chosen for it


@dataclass(frozen=True)
class Parts:
    """How to take a label apart, so that each question and each tag is learnt on its own.

    Attributes:
        split: Gives a label's (question, option) pairs.
        join: Gives the label for a frozenset of pairs, equal to the one that a person would give,
            or None if nobody could give it. It may leave pairs out.
        exclusive: The questions that take at most one option. The others take any number.
    """

    split: Callable[[Any], Iterable[Pair]]
    join: Callable[[frozenset[Pair]], Any]
    exclusive: Collection[str] = ()

    def __post_init__(self) -> None:
        if not (callable(self.split) and callable(self.join)):
            raise InputError("The split and join of Parts must be functions.")
        if isinstance(self.exclusive, str) or not isinstance(self.exclusive, Collection):
            raise InputError(f"exclusive must be a set of questions, not {self.exclusive!r}.")


def pairs_of(label: Any, parts: Parts) -> list[Pair]:
    """A label's distinct pairs, in an order that is the same in every process."""
    pairs = list(parts.split(label))
    for pair in pairs:
        if not (isinstance(pair, tuple) and len(pair) == 2 and is_hashable(pair)):
            raise InputError(f"split gave {pair!r} for {label!r}, not a (question, option) pair.")
    return sorted(set(pairs), key=repr)


class Option(NamedTuple):
    """A pair that reads well in a sentence."""

    question: str
    option: Any

    def __str__(self) -> str:
        return f"{self.option} ({self.question})"


def _split_tags(label: Any) -> list[Pair]:
    return [(TAG, tag) for tag in label] if isinstance(label, frozenset) else [(WHOLE, label)]


def _join_tags(pairs: frozenset[Pair]) -> frozenset[Any] | None:
    are_tags = all(question == TAG for question, _ in pairs)
    return frozenset(tag for _, tag in pairs) if are_tags else None


# Each element of a frozenset is a tag. Any other label stays whole.
TAG, WHOLE = "tag", "whole"
TAGS = Parts(_split_tags, _join_tags, exclusive={WHOLE})


def option_name(pair: Pair, parts: Parts) -> Any:
    """What callers and messages call an option: its pair, or just the tag of a frozenset."""
    return pair[1] if parts is TAGS else Option(*pair)
