"""What a project's label config shows to people, and what it asks of them."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms import items
from hlq_ls_plugin.forms.content import Shown, field_in, shown_fields
from hlq_ls_plugin.forms.controls import Control, Data
from hlq_ls_plugin.forms.elements import flag
from hlq_ls_plugin.forms.parsing import Config, Unfillable
from hlq_ls_plugin.forms.questions import Questions
from hlq_ls_plugin.forms.regions import RegionControl

MAX_CONFIG_CHARACTERS = 2_000_000
SIDE_NOTES = {"TextArea", "Number", "DateTime"}  # left empty, these do not spoil a task


@dataclass(frozen=True)
class Form:
    questions: Questions
    shown: tuple[Shown, ...]
    items: tuple[Shown, ...]  # content that the options point at, which is embedded apart
    also_needed: dict[str, str]  # controls that a task needs and we leave empty, each with why

    def digest(self, data: Data) -> int:
        """A number that changes when what annotators see of a task does."""
        controls = self.questions.controls
        options = [c.options_field for c in controls if c.by_place and c.options_field]
        fields = [shown.field for shown in self.shown]
        fields += [shown.field for c in controls for shown in items.option_fields(c, [])]
        seen = [field_in(data, field) for field in fields + options]
        return zlib.crc32(json.dumps(seen, sort_keys=True).encode())


def parse_form(config: str, names: Sequence[str] = (), samples: Sequence[Data] = ()) -> Form:
    """`names` picks controls, or none all that we can fill in. `samples` are some tasks' data."""
    try:
        parsed = Config(parse_xml(config))
        chosen, left = _choose(parsed, names)
    except RecursionError:
        raise InputError("The label config is nested too deeply.") from None
    controls = tuple(items.with_places(control, samples) for control in chosen)
    shown = shown_fields(parsed.elements)
    options = (field for control in controls for field in items.option_fields(control, samples))
    apart = dict.fromkeys([*items.compared_fields(parsed.elements, shown), *options])
    questions = Questions(controls)
    # Beside regions, a text is often the point of the task, as a transcription is.
    also_needed = {
        element.get("name", element.tag): f"{_named(element)} {cause}"
        for element, cause in left.items()
        if flag(element, "required") or element.tag not in SIDE_NOTES or questions.has_regions
    }
    if questions.has_regions and any(element.tag == "Relations" for element in parsed.elements):
        also_needed["relations"] = "relations between regions are not certified"
    return Form(questions, shown, tuple(apart), also_needed)


def parse_xml(config: str) -> Element:
    if len(config) > MAX_CONFIG_CHARACTERS:
        raise InputError(f"The label config is longer than {MAX_CONFIG_CHARACTERS:,} characters.")
    try:
        return ElementTree.fromstring(config.strip(), forbid_dtd=True)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"The label config is not plain, valid XML: {error}") from None


def _choose(config: Config, names: Sequence[str]) -> tuple[list[Control], dict[Element, str]]:
    """The controls to fill in, and why each of the others is not."""
    listed = ", ".join(map(_named, config.controls)) or "none"
    if unknown := set(names) - {element.get("name") for element in config.controls}:
        raise InputError(f"The label config has no control {min(unknown)!r}. It has: {listed}.")
    chosen: dict[Element, Control] = {}
    left: dict[Element, str] = {}
    for element in config.controls:
        try:
            if names and element.get("name") not in names:
                raise Unfillable("is left out by --control")
            chosen[element] = config.control(element)
        except Unfillable as cause:
            left[element] = str(cause)
    regions = [element for element, c in chosen.items() if isinstance(c, RegionControl)]
    if not names and any(not c.conditions for e, c in chosen.items() if e not in regions):
        for element in regions:
            del chosen[element]
            left[element] = "labels regions, which --control must name to have them certified"
    while orphans := [e for e, control in chosen.items() if _lacks_parent(control, chosen)]:
        del chosen[orphans[0]]
        left[orphans[0]] = "is not always shown (visibleWhen), and hangs on a control left empty"
    refused = [element for element in left if not names or element.get("name") in names]
    if not chosen or (names and refused):
        causes = [f"{_named(element)} {left[element]}." for element in refused]
        raise InputError(
            "hlq fills in Choices, Taxonomy, Rating and Pairwise about a whole task, not regions "
            "or items, and certifies a model's Labels on a text or RectangleLabels on an image. "
            + " ".join(causes or ["This project's controls are: none."])
        )
    return list(chosen.values()), {e: left[e] for e in config.controls if e in left}


def _lacks_parent(control: Control, chosen: dict[Element, Control]) -> bool:
    names = {other.name for other in chosen.values()}
    return any(not names.issuperset(condition.parents) for condition in control.conditions)


def _named(control: Element) -> str:
    return f"{control.get('name')} ({control.tag})"
