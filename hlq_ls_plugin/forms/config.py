"""What a project's label config shows to people, and what it asks of them."""

import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.content import Shown, field_in, shown_fields
from hlq_ls_plugin.forms.controls import VALUE_KEYS, Control
from hlq_ls_plugin.forms.elements import VARIABLE, attribute, flag

MAX_CONFIG_CHARACTERS = 2_000_000
MAX_RATING = 100
SIDE_NOTES = {"TextArea", "Number", "DateTime"}  # left empty, these do not spoil a task


@dataclass(frozen=True)
class Form:
    control: Control
    shown: tuple[Shown, ...]
    also_needed: tuple[str, ...]  # the other questions, without which a task is not finished

    def digest(self, data: Any) -> int:
        """A number that changes when what annotators see of a task does."""
        seen = [field_in(data, part.field) for part in self.shown]
        return zlib.crc32(json.dumps(seen, sort_keys=True).encode())


def parse_form(config: str, control_name: str | None = None) -> Form:
    root = _parse_xml(config)
    elements = list(root.iter())
    controls = [element for element in elements if attribute(element, "toName")]
    chosen = _choose(root, controls, control_name)
    also_needed = [
        element.get("name", element.tag)
        for element in controls
        if element is not chosen and (flag(element, "required") or element.tag not in SIDE_NOTES)
    ]
    try:
        return Form(_control(chosen), shown_fields(elements), tuple(also_needed))
    except RecursionError:
        raise InputError("The label config's choices are nested too deeply.") from None


def _parse_xml(config: str) -> Element:
    if len(config) > MAX_CONFIG_CHARACTERS:
        raise InputError(f"The label config is longer than {MAX_CONFIG_CHARACTERS:,} characters.")
    try:
        return ElementTree.fromstring(config.strip(), forbid_dtd=True)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"The label config is not plain, valid XML: {error}") from None


def _choose(root: Element, controls: list[Element], name: str | None) -> Element:
    listed = ", ".join(map(_named, controls)) or "none"
    if name:
        candidates = [control for control in controls if control.get("name") == name]
        if not candidates:
            raise InputError(f"The label config has no control {name!r}. It has: {listed}.")
    else:
        candidates = [control for control in controls if control.tag not in SIDE_NOTES]
    obstacles = {control: _obstacle(root, control) for control in candidates}
    if all(obstacles.values()):
        causes = [f"{_named(control)} {cause}." for control, cause in obstacles.items()]
        raise InputError(
            "hlq fills in one Choices, Taxonomy or Rating that is about the whole task and is "
            "always shown, not regions or items. "
            + " ".join(causes or [f"This project's controls are: {listed}."])
        )
    if len(candidates) > 1:
        raise InputError(f"The project has several controls: {listed}. Pick one with --control.")
    return candidates[0]


def _obstacle(root: Element, control: Element) -> str | None:
    """Why an annotation that only answers `control` is not one that a person could submit."""
    if control.tag not in VALUE_KEYS:
        return "is another kind of control"
    for name in ("perRegion", "perItem", "labeling"):
        if flag(control, name):
            return f"labels parts of a task ({name})"
    for wrapper in root.iter():
        is_conditional = attribute(wrapper, "visibleWhen")
        if (is_conditional or wrapper.tag == "Repeater") and control in wrapper.iter():
            return "is not always shown (visibleWhen)" if is_conditional else "is in a Repeater"
    return None


def _named(control: Element) -> str:
    return f"{control.get('name')} ({control.tag})"


def _control(element: Element) -> Control:
    paths = list(_paths(element))
    fields = VARIABLE.findall(element.get("value", ""))
    if element.tag == "Rating":
        stars = attribute(element, "maxRating") or "5"
        if not (re.fullmatch("[0-9]{1,3}", stars) and 0 < int(stars) <= MAX_RATING):
            raise InputError(f"maxRating must be from 1 to {MAX_RATING}, not {stars!r}.")
        paths = [(str(star),) for star in range(1, int(stars) + 1)]
    elif element.tag == "Choices" and not paths and not fields:
        raise InputError(f"The control {element.get('name')!r} has no choices.")
    is_multiple = attribute(element, "choice") == "multiple"
    if element.tag == "Taxonomy":
        is_multiple = attribute(element, "maxUsages") != "1"
    return Control(
        tag=element.tag,
        name=element.get("name", ""),
        to_name=attribute(element, "toName"),
        paths=tuple(dict.fromkeys(paths)),
        options_field=fields[0] if fields else None,
        is_nested=flag(element, "allowNested") or any(len(path) > 1 for path in paths),
        is_multiple=is_multiple,
        may_be_empty=is_multiple and not flag(element, "required"),
    )


def _paths(element: Element, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for child in element:
        if child.tag == "Choice":
            yield (path := (*above, child.get("alias") or child.get("value", "")))
            yield from _paths(child, path)
        else:
            yield from _paths(child, above)
