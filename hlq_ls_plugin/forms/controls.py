"""The controls that we can fill in, and how their values map to labels.

A label is always a string: the choice itself where one plain choice is made, and JSON otherwise.
It does not depend on the order of the options in the config.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

VALUE_KEYS = {"Choices": "choices", "Taxonomy": "taxonomy", "Rating": "rating"}
NONE_OF_THESE = "[]"


@dataclass(frozen=True)
class Control:
    tag: str
    name: str
    to_name: str
    # From the top to each option, as they are stored, so with an alias in place of its value.
    paths: tuple[tuple[str, ...], ...]
    options_field: str | None  # set if each task brings its own options
    is_nested: bool
    is_multiple: bool
    may_be_empty: bool  # whether choosing nothing is the answer "none of these"

    @cached_property
    def options(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path[-1] for path in self.paths))

    @property
    def is_plain(self) -> bool:
        """Whether it takes one choice from a flat list."""
        return self.tag == "Choices" and not self.is_nested and not self.is_multiple

    @property
    def kind(self) -> str:
        """Controls of different kinds ask different questions, even with the same options."""
        return json.dumps([self.tag, self.is_nested, self.is_multiple, self.may_be_empty])

    @property
    def classes(self) -> list[str] | None:
        """Every possible label, where the config lists them."""
        listed = self.tag == "Rating" or (self.is_plain and not self.options_field)
        return list(self.options) if listed else None

    def label_in(self, result: Any) -> str | None:
        """The label in an annotation's or prediction's result, if it has one."""
        for region in result if isinstance(result, list) else []:
            if isinstance(region, dict) and region.get("from_name") == self.name:
                value = region.get("value")
                if isinstance(value, dict) and (chosen := value.get(VALUE_KEYS[self.tag])):
                    return self.label_of(chosen)
        return NONE_OF_THESE if self.may_be_empty else None

    def label_of(self, chosen: Any) -> str | None:
        if self.is_plain:
            picks = list(_leaves(chosen))
            return picks[0] if len(picks) == 1 else None
        if isinstance(chosen, list):
            chosen = sorted(chosen, key=lambda choice: list(_leaves(choice)))
        elif isinstance(chosen, float) and chosen.is_integer():
            chosen = int(chosen)
        return json.dumps(chosen, ensure_ascii=False)

    def result(self, label: str, **fields: Any) -> list[dict[str, Any]]:
        """What the labelling screen submits for a label, with `fields` added to its region."""
        key, value = VALUE_KEYS[self.tag], self.value(label)
        region = {"from_name": self.name, "to_name": self.to_name, "type": key, **fields}
        chosen = [value] if self.is_plain else value
        return [{**region, "value": {key: chosen}}] if chosen != [] else []

    def value(self, label: str) -> Any:
        """The label as a string, a number, or a list in the config's order."""
        value = label if self.is_plain else json.loads(label)
        if not isinstance(value, list):
            return value
        position = {option: index for index, option in enumerate(self.options)}
        return sorted(value, key=lambda c: [(position.get(x, -1), x) for x in _leaves(c)])

    def renamed(self, label: str, old: str, new: str) -> str:
        """The label that `label` becomes when the option `old` is called `new`."""

        def swap(value: Any) -> Any:
            return (
                list(map(swap, value)) if isinstance(value, list) else {old: new}.get(value, value)
            )

        return self.label_of(swap(self.value(label))) or label

    def is_importable(self, label: str) -> bool:
        """The bulk import drops nested choices, and dynamic ones where the config lists others."""
        value = self.value(label)
        has_paths = isinstance(value, list) and any(isinstance(choice, list) for choice in value)
        is_listed = not self.options or self.choices_in(label) <= set(self.options)
        return is_listed and not (has_paths and self.tag == "Choices")

    def choices_in(self, label: str) -> set[str]:
        return set(_leaves(self.value(label)))

    def offers(self, label: str, data: Mapping[str, Any]) -> bool:
        """Whether a person could give this label to a task with this data."""
        offered = {*self.options, *_dynamic_options(data.get(self.options_field or ""))}
        # A taxonomy loaded from an address lists nothing here.
        return not (offered or self.options_field) or self.choices_in(label) <= offered


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    else:
        yield str(value)


def _dynamic_options(options: Any) -> Iterator[str]:
    for option in options if isinstance(options, list) else []:
        if isinstance(option, dict):
            yield str(option.get("alias") or option.get("value"))
            yield from _dynamic_options(option.get("children"))
