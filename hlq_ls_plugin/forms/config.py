"""What a project's label config shows to people, and what it asks of them."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.content import Shown, shown_fields
from hlq_ls_plugin.forms.controls import VALUE_KEYS, Control
from hlq_ls_plugin.forms.elements import VARIABLE, attribute, flag

MAX_CONFIG_CHARACTERS = 2_000_000
MAX_RATING = 100
SIDE_NOTES = {"TextArea", "Number", "DateTime"}  # left empty, these do not spoil a task


@dataclass(frozen=True)
class Form:
    control: Control
    shown: tuple[Shown, ...]
    also_needed: tuple[str, ...]  # other controls, without which a task is not finished


def parse_form(config: str, control_name: str | None = None) -> Form:
    elements = list(_parse_xml(config).iter())
    controls = [element for element in elements if attribute(element, "toName")]
    chosen = _choose(controls, control_name)
    also_needed = [
        element.get("name", element.tag)
        for element in controls
        if element is not chosen
        and (flag(element, "required") or element.tag not in {*SIDE_NOTES, *VALUE_KEYS})
    ]
    return Form(_control(chosen), shown_fields(elements), tuple(also_needed))


def _parse_xml(config: str) -> Element:
    if len(config) > MAX_CONFIG_CHARACTERS:
        raise InputError(f"The label config is longer than {MAX_CONFIG_CHARACTERS:,} characters.")
    try:
        return ElementTree.fromstring(config.strip(), forbid_dtd=True)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"The label config is not plain, valid XML: {error}") from None


def _choose(controls: list[Element], name: str | None) -> Element:
    listed = ", ".join(f"{c.get('name')} ({c.tag})" for c in controls) or "none"
    if name:
        candidates = [control for control in controls if control.get("name") == name]
        if not candidates:
            raise InputError(f"The label config has no control {name!r}. It has: {listed}.")
    else:
        candidates = [control for control in controls if control.tag not in SIDE_NOTES]
    supported = [
        control
        for control in candidates
        if control.tag in VALUE_KEYS
        and not (flag(control, "perRegion") or flag(control, "perItem"))
    ]
    if not supported:
        raise InputError(
            "hlq labels whole tasks with Choices, Taxonomy or Rating, not regions or items. "
            f"This project's controls are: {listed}."
        )
    if len(candidates) > 1:
        raise InputError(f"The project has several controls: {listed}. Pick one with --control.")
    return supported[0]


def _control(element: Element) -> Control:
    choices = list(element.iter("Choice"))
    options = [choice.get("alias") or choice.get("value", "") for choice in choices]
    fields = VARIABLE.findall(element.get("value", ""))
    if element.tag == "Rating":
        stars = attribute(element, "maxRating") or "5"
        if not (re.fullmatch("[0-9]{1,3}", stars) and 0 < int(stars) <= MAX_RATING):
            raise InputError(f"maxRating must be from 1 to {MAX_RATING}, not {stars!r}.")
        options = [str(star) for star in range(1, int(stars) + 1)]
    elif element.tag == "Choices" and not options and not fields:
        raise InputError(f"The control {element.get('name')!r} has no choices.")
    nested = flag(element, "allowNested") or any(len(choice) for choice in choices)
    multiple = attribute(element, "choice") == "multiple"
    return Control(
        tag=element.tag,
        name=element.get("name", ""),
        to_name=attribute(element, "toName"),
        options=tuple(dict.fromkeys(options)),
        options_field=fields[0] if fields else None,
        is_plain=element.tag == "Choices" and not nested and not multiple,
    )
