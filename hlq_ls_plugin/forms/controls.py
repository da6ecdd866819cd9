"""One question on a form, and how its answers are read and written.

An answer is a plain JSON value: a choice, a rating, or a sorted list of choices or of paths. It
does not depend on the order of the options, or on the task that fills in a variable one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hlq_ls_plugin.forms.content import field_in, value_in
from hlq_ls_plugin.forms.elements import VARIABLE

VALUE_KEYS = {
    "Choices": "choices",
    "Taxonomy": "taxonomy",
    "Rating": "rating",
    "Pairwise": "selected",
}
PLACE = "option {}"
Data = Mapping[str, Any]  # a task's


@dataclass(frozen=True)
class Condition:
    """A question is shown only if `parents` have one of `options` chosen, or only if not."""

    parents: tuple[str, ...]
    options: frozenset[str]  # empty for any
    is_chosen: bool

    def holds(self, answers: Mapping[str, Any]) -> bool:
        picks = (pick for parent in self.parents for pick in picks_in(answers.get(parent, [])))
        chosen = {pick[-1] if isinstance(pick, list) else pick for pick in picks}
        return bool(chosen & self.options if self.options else chosen) == self.is_chosen


@dataclass(frozen=True)
class Control:
    tag: str
    name: str
    to_name: str
    # From the top to each option, as they are stored, so with an alias in place of its value.
    paths: tuple[tuple[str, ...], ...]
    options_field: str | None = None  # set if each task brings options of its own
    by_place: bool = False  # those differ from task to task, so an answer names their place
    is_nested: bool = False
    is_multiple: bool = False
    is_required: bool = False
    max_choices: int | None = None
    conditions: tuple[Condition, ...] = ()
    is_declared: bool = True  # False with no toName, when only the browser knows the control

    @cached_property
    def options(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path[-1] for path in self.paths))

    @cached_property
    def variable_options(self) -> tuple[str, ...]:
        """Listed options whose text comes from the task."""
        return tuple(option for option in self.options if VARIABLE.search(option))

    @property
    def needs_data(self) -> bool:
        return bool(self.options_field or self.variable_options)

    @property
    def is_flat(self) -> bool:
        """Whether each of its choices is a plain name."""
        return self.tag in ("Choices", "Pairwise") and not self.is_nested

    @property
    def is_plain(self) -> bool:
        return self.is_flat and not self.is_multiple

    @property
    def kind(self) -> list[Any]:
        """Controls of different kinds ask different questions, even with the same options."""
        shown = [[c.parents, sorted(c.options), c.is_chosen] for c in self.conditions]
        picks = [self.is_nested, self.is_multiple, self.max_choices, self.by_place]
        return [self.name, self.tag, *picks, shown]

    def answer_in(self, regions: list[dict[str, Any]], data: Data) -> Any:
        """The answer among a result's regions, or None."""
        for region in regions:
            if region.get("from_name") == self.name and isinstance(region.get("value"), dict):
                name_of = {text: name for name, text in self._texts(data).items()}
                return self.canonical(replaced(region["value"].get(VALUE_KEYS[self.tag]), name_of))
        return None

    def canonical(self, chosen: Any) -> Any:
        if not chosen:
            return None
        if self.is_plain:
            return leaves[0] if len(leaves := list(leaves_in(chosen))) == 1 else None
        if isinstance(chosen, list):
            return sorted(chosen, key=lambda pick: list(leaves_in(pick)))
        return int(chosen) if isinstance(chosen, float) and chosen.is_integer() else chosen

    def shown(self, answer: Any, data: Data) -> Any:
        """An answer in the task's own words, and in the config's order."""
        if isinstance(answer, list):
            place = {option: index for index, option in enumerate(self.options)}
            answer = sorted(answer, key=lambda p: [(place.get(x, -1), x) for x in leaves_in(p)])
        return replaced(answer, self._texts(data))

    def regions(self, answer: Any, data: Data) -> list[dict[str, Any]]:
        value = self.shown(answer, data)
        is_listed = self.is_plain and self.tag == "Choices"
        return [
            {
                "from_name": self.name,
                "to_name": self.to_name,
                "type": self.tag.lower(),
                "value": {VALUE_KEYS[self.tag]: [value] if is_listed else value},
            }
        ]

    def choices_in(self, answer: Any) -> Iterator[str]:
        return leaves_in(answer)

    def in_words(self, answer: Any) -> str:
        return ", ".join(" > ".join(leaves_in(pick)) for pick in picks_in(answer))

    def beyond(self, answer: Any, other: Any, iou: float) -> list[str]:
        """In words, what `answer` has that `other` lacks."""
        return [] if answer in (other, []) else [self.in_words(answer)]

    def agrees(self, first: Any, second: Any, iou: float) -> bool:
        return bool(first == second)

    def offers(self, answer: Any, data: Data) -> bool:
        """Whether a person could give this answer to a task with this data."""
        if len(picks_in(answer)) > (self.max_choices or len(picks_in(answer))):
            return False
        own = self._texts(data) if self.by_place else self.own_options(data)
        offered = {*self.options, *own}
        # A taxonomy loaded from an address lists nothing here.
        return not (offered or self.options_field) or set(leaves_in(answer)) <= offered

    def is_importable(self, answer: Any) -> bool:
        """The bulk import drops what its own reading of the config does not list."""
        has_paths = any(isinstance(pick, list) for pick in picks_in(answer))
        is_listed = not self.options or set(leaves_in(answer)) <= set(self.options)
        is_understood = self.is_declared and not self.variable_options
        return is_understood and is_listed and not (has_paths and self.tag == "Choices")

    def own_options(self, data: Data) -> list[str]:
        """The options that a task brings, nested ones included."""
        return list(_option_names(field_in(data, self.options_field))) if self.options_field else []

    def _texts(self, data: Data) -> dict[str, str]:
        """For each option that stands for something else in each task, what it does here."""
        texts = {option: str(value_in(data, option)) for option in self.variable_options}
        places = enumerate(self.own_options(data) if self.by_place else [], start=1)
        return texts | {PLACE.format(place): text for place, text in places}


def picks_in(answer: Any) -> list[Any]:
    """Each choice or path of an answer."""
    return answer if isinstance(answer, list) else [answer]


def leaves_in(answer: Any) -> Iterator[str]:
    if isinstance(answer, list):
        for item in answer:
            yield from leaves_in(item)
    else:
        yield str(answer)


def replaced(answer: Any, names: Mapping[str, str]) -> Any:
    if isinstance(answer, list):
        return [replaced(item, names) for item in answer]
    return names.get(answer, answer) if isinstance(answer, str) else answer


def _option_names(options: Any) -> Iterator[str]:
    for option in options if isinstance(options, list) else []:
        if isinstance(option, dict):
            yield str(option.get("alias") or option.get("value"))
            yield from _option_names(option.get("children"))
        else:
            yield str(option)
