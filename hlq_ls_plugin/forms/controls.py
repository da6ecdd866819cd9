"""The controls that we can fill in, and how their values map to labels.

A label is always a string: the choice itself where one plain choice is made, and JSON otherwise.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

VALUE_KEYS = {"Choices": "choices", "Taxonomy": "taxonomy", "Rating": "rating"}


@dataclass(frozen=True)
class Control:
    tag: str
    name: str
    to_name: str
    options: tuple[str, ...]  # as they are stored, so an alias in place of its value
    options_field: str | None  # set if each task brings its own options
    is_plain: bool  # one choice from a flat list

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
                    return self._label(chosen)
        return None

    def region(self, label: str) -> dict[str, Any]:
        key, value = VALUE_KEYS[self.tag], self.value(label)
        return {
            "from_name": self.name,
            "to_name": self.to_name,
            "type": key,
            "value": {key: [value] if self.is_plain else value},
        }

    def value(self, label: str) -> Any:
        """The label as a string, a number or a list."""
        return label if self.is_plain else json.loads(label)

    def choices_in(self, label: str) -> set[str]:
        return set(_leaves(self.value(label)))

    def offers(self, label: str, data: Mapping[str, Any]) -> bool:
        """Whether a person could give this label to a task with this data."""
        offered = {*self.options, *_dynamic_options(data.get(self.options_field or ""))}
        # A taxonomy loaded from an address lists nothing here.
        return not (offered or self.options_field) or self.choices_in(label) <= offered

    def _label(self, chosen: Any) -> str | None:
        if self.is_plain:
            picks = list(_leaves(chosen))
            return picks[0] if len(picks) == 1 else None
        if isinstance(chosen, list):
            position = {option: index for index, option in enumerate(self.options)}
            chosen = sorted(chosen, key=lambda c: [(position.get(x, -1), x) for x in _leaves(c)])
        elif isinstance(chosen, float) and chosen.is_integer():
            chosen = int(chosen)
        return json.dumps(chosen, ensure_ascii=False)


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
