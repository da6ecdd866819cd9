"""The questions that a run fills in, and the one label that stands for all their answers.

A label is always a string. For a single question it is the choice itself where one plain choice is
made, and the answer as JSON otherwise. For several it is a JSON object of those answered.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hlq_ls_plugin.forms.controls import Control, Data, picks_in, replaced
from hlq_ls_plugin.forms.regions import RegionControl

Answers = dict[str, Any]  # by the control's name, for those that are answered
Part = tuple[str, str]  # a control's name and one choice, or as JSON a path or a rating
NO_DATA: Data = {}


@dataclass(frozen=True)
class Questions:
    controls: tuple[Control, ...]

    def __str__(self) -> str:
        return ", ".join(f"{control.tag} {control.name!r}" for control in self.controls)

    @cached_property
    def by_name(self) -> dict[str, Control]:
        return {control.name: control for control in self.controls}

    @property
    def name(self) -> str:
        return ",".join(sorted(self.by_name))

    @property
    def only(self) -> Control | None:
        return self.controls[0] if len(self.controls) == 1 else None

    @property
    def may_be_empty(self) -> bool:
        """Whether choosing nothing is the answer "none of these", rather than no answer."""
        is_demanded = any(c.is_required and not c.conditions for c in self.controls)
        return (self.has_parts or self.has_regions) and not is_demanded

    @cached_property
    def has_regions(self) -> bool:
        """Whether it asks for spans or boxes, which we can certify but not guess."""
        return any(isinstance(control, RegionControl) for control in self.controls)

    @property
    def needs_data(self) -> bool:
        return any(control.needs_data for control in self.controls)

    @property
    def kind(self) -> str:
        kinds = sorted((control.kind for control in self.controls), key=lambda kind: kind[0])
        optional = [name for name, control in self.by_name.items() if not control.is_required]
        return json.dumps([kinds, self.may_be_empty if self.only else sorted(optional)])

    @property
    def paths(self) -> tuple[tuple[str, ...], ...]:
        """To each option, beginning with its control's name."""
        return tuple((c.name, *path) for c in self.controls for path in c.paths)

    @property
    def classes(self) -> list[str] | None:
        """Every possible label, where the config lists them."""
        control = self.only
        if control and (
            control.tag == "Rating" or (control.is_plain and not control.options_field)
        ):
            return list(control.options)
        return None

    def label_in(self, result: Any, data: Data = NO_DATA) -> str | None:
        """The label in an annotation's or prediction's result, if it has one."""
        regions = [r for r in result if isinstance(r, dict)] if isinstance(result, list) else []
        return self.label_of({c.name: c.answer_in(regions, data) for c in self.controls})

    def label_of(self, answers: Answers) -> str | None:
        """Answers to questions that the others hide are left out."""
        given = {name: self.by_name[name].canonical(answer) for name, answer in answers.items()}
        given = {name: answer for name, answer in given.items() if answer is not None}
        while hidden := [name for name in given if not self._is_shown(name, given)]:
            del given[hidden[0]]
        if not given and not self.may_be_empty:
            return None
        if self.only is None:
            return json.dumps(given, ensure_ascii=False, sort_keys=True)
        answer = given.get(self.only.name, [])
        is_plain = self.only.is_plain
        return answer if is_plain else json.dumps(answer, ensure_ascii=False, sort_keys=True)

    def answers(self, label: str) -> Answers:
        if self.only is None:
            return json.loads(label)
        answer = label if self.only.is_plain else json.loads(label)
        return {} if answer == [] else {self.only.name: answer}

    def values(self, label: str, data: Data = NO_DATA) -> Answers:
        """Every question's answer as an export has it: None, or [] for several, if it is empty."""
        given = self.answers(label)
        return {
            c.name: c.shown(given.get(c.name, [] if c.is_multiple else None), data)
            for c in self.controls
        }

    def result(self, label: str, data: Data = NO_DATA, **fields: Any) -> list[dict[str, Any]]:
        """What the labelling screen submits for a label, with `fields` added to each region."""
        given = self.answers(label)
        answered = (control for control in self.controls if control.name in given)
        return [region | fields for c in answered for region in c.regions(given[c.name], data)]

    def choices_in(self, label: str) -> set[str]:
        given = self.answers(label).items()
        return {choice for name, a in given for choice in self.by_name[name].choices_in(a)}

    def in_words(self, label: str) -> str:
        """A label as plain text, for people to read."""
        words = {name: self.by_name[name].in_words(a) for name, a in self.answers(label).items()}
        named = words.values() if self.only else (f"{name}: {w}" for name, w in words.items())
        return "; ".join(named) or "none"

    def agree(self, first: str | None, second: str | None, iou: float) -> bool:
        """Whether two labels are the same, given that no two people draw a box quite alike."""
        if first is None or second is None or not self.has_regions:
            return first == second
        a, b = self.answers(first), self.answers(second)
        return all(c.agrees(a.get(c.name, []), b.get(c.name, []), iou) for c in self.controls)

    def beyond(self, label: str, other: str, iou: float) -> str:
        """In words, what `label` has that `other` lacks."""
        a, b = self.answers(label), self.answers(other)
        own = (c.beyond(a.get(c.name, []), b.get(c.name, []), iou) for c in self.controls)
        return ", ".join(sorted(word for words in own for word in words)) or "nothing"

    def is_complete(self, label: str) -> bool:
        """Whether every required question that is shown has an answer."""
        given = self.answers(label)
        required = (control.name for control in self.controls if control.is_required)
        return all(name in given or not self._is_shown(name, given) for name in required)

    def offers(self, label: str, data: Data = NO_DATA) -> bool:
        """Whether a person could submit this label on a task with this data."""
        given = self.answers(label).items()
        return self.is_complete(label) and all(self.by_name[n].offers(a, data) for n, a in given)

    def is_importable(self, label: str) -> bool:
        return all(self.by_name[n].is_importable(a) for n, a in self.answers(label).items())

    def renamed(self, label: str, control: str, old: str, new: str) -> str:
        """The label that `label` becomes when an option `old` is called `new`."""
        given = self.answers(label)
        return self.label_of(given | {control: replaced(given.get(control), {old: new})}) or label

    def split(self, label: str) -> list[Part]:
        """What can be learnt on its own: each single answer, and each pick of a multiple one."""
        return [
            (
                name,
                str(pick) if self.by_name[name].is_flat else json.dumps(pick, ensure_ascii=False),
            )
            for name, answer in self.answers(label).items()
            for pick in (picks_in(answer) if self.by_name[name].is_multiple else [answer])
        ]

    def join(self, parts: Iterable[Part]) -> str | None:
        """The label with these parts, or None if nobody could submit it."""
        picks = defaultdict(list)
        for name, pick in parts:
            picks[name].append(pick if self.by_name[name].is_flat else json.loads(pick))
        if any(len(found) > self._most_picks(name, len(found)) for name, found in picks.items()):
            return None
        label = self.label_of(
            {name: p if self.by_name[name].is_multiple else p[0] for name, p in picks.items()}
        )
        return label if label is not None and self.is_complete(label) else None

    @property
    def has_parts(self) -> bool:
        return (self.only is None or self.only.is_multiple) and not self.has_regions

    def part_named(self, name: str) -> Part | None:
        """The choice that a lead calls `name`, or `control:name` where several controls have it."""
        found = [
            (control.name, option)
            for control in self.controls
            if control.is_flat or control.tag == "Rating"
            for option in control.options
            if name in (option, f"{control.name}:{option}")
        ]
        return found[0] if len(found) == 1 else None

    def _most_picks(self, name: str, if_unlimited: int) -> int:
        control = self.by_name[name]
        return (control.max_choices or if_unlimited) if control.is_multiple else 1

    def _is_shown(self, name: str, answers: Mapping[str, Any]) -> bool:
        return all(condition.holds(answers) for condition in self.by_name[name].conditions)
