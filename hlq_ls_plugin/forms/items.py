"""Forms whose options point at content: "the first or the second answer", a list of results."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

from hlq_ls_plugin.forms.content import Shown, field_in
from hlq_ls_plugin.forms.controls import Control, Data
from hlq_ls_plugin.forms.elements import VARIABLE, attribute

MIN_SAMPLES = 5
MAX_ITEMS = 8
NUMBERING = re.compile(r"(?:_?\d+|_[a-zA-Z]|(?<=[a-z])[A-Z]|\[\d+\])$")


def options_differ(control: Control, samples: Sequence[Data]) -> bool:
    """Whether most of the options that tasks bring belong to one task only."""
    uses = Counter(option for data in samples for option in set(control.own_options(data)))
    return len(samples) >= MIN_SAMPLES and 2 * [*uses.values()].count(1) > len(uses)


def compared_fields(elements: Sequence[Element], shown: Sequence[Shown]) -> Iterator[Shown]:
    """The fields that one control points at together, and numbered ones such as text1, text2."""
    targets = [attribute(element, "toName").split(",") for element in elements]
    names = {name for group in targets if len(group) > 1 for name in group}
    values = (element.get("value", "") for element in elements if element.get("name") in names)
    paired = {field for value in values for field in VARIABLE.findall(value)}
    stems = Counter(NUMBERING.sub("", field) for field in {each.field for each in shown})
    return (s for s in shown if s.field in paired or stems[NUMBERING.sub("", s.field)] > 1)


def option_fields(control: Control, samples: Sequence[Data]) -> Iterator[Shown]:
    """The content of the options that come from the task."""
    for option in control.variable_options:
        yield from (_text("Text", field) for field in VARIABLE.findall(option))
    if control.by_place and control.options_field:
        lists = [field_in(data, control.options_field) for data in samples]
        longest = max((found for found in lists if isinstance(found, list)), key=len, default=[])
        for place, option in enumerate(longest[:MAX_ITEMS]):
            field = f"{control.options_field}[{place}]"
            if not isinstance(option, dict):
                yield _text("Text", field)
            elif option.get("html"):
                yield _text("HyperText", f"{field}.html")
            else:
                yield _text("Text", f"{field}.value")


def with_places(control: Control, samples: Sequence[Data]) -> Control:
    return replace(control, by_place=options_differ(control, samples))


def _text(tag: str, field: str) -> Shown:
    return Shown(tag, field, by_url=False, text_key="text", template=f"${field}")
