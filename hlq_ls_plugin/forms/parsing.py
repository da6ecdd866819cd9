"""Reads the controls of a label config, and says why it cannot fill in the others."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.content import OBJECT_TAGS
from hlq_ls_plugin.forms.controls import VALUE_KEYS, Condition, Control
from hlq_ls_plugin.forms.elements import VARIABLE, attribute, flag
from hlq_ls_plugin.forms.regions import OBJECT_FOR, RegionControl

MAX_RATING = 100
CHOICE_TAGS = ("Choices", "Taxonomy")
ON_CHOICES = {"choice-selected": True, "choice-unselected": False}
NOT_OBJECTS = ("header", "markdown", "dialog")  # they show data, but nothing can point at them


class Unfillable(Exception):
    """An annotation of a whole task could not answer this control as a person would."""


class Config:
    def __init__(self, root: Element) -> None:
        self.elements = list(root.iter())
        self._parent_of = {child: element for element in self.elements for child in element}
        objects = [e for e in self.elements if e.tag.lower() in OBJECT_TAGS and e.get("name")]
        self._objects = {element.get("name"): element for element in objects}
        names = [e.get("name", "") for e in objects if e.tag.lower() not in NOT_OBJECTS]
        # The browser points a control with no toName at the only object, if there is just one.
        self._only_object = names[0] if len(names) == 1 else ""
        self.controls = [
            element
            for element in self.elements
            if attribute(element, "toName")
            or (self._only_object and element.tag in VALUE_KEYS and element.get("name"))
        ]

    def control(self, element: Element) -> Control:
        if element.tag in OBJECT_FOR:
            return self._region_control(element)
        if element.tag not in VALUE_KEYS:
            raise Unfillable("is another kind of control")
        for name in ("perRegion", "perItem", "labeling"):
            if flag(element, name):
                raise Unfillable(f"labels parts of a task ({name})")
        name, paths = element.get("name", ""), _paths_of(element)
        fields = VARIABLE.findall(element.get("value", ""))
        if element.tag == "Choices" and not paths and not fields:
            raise InputError(f"The control {name!r} has no choices.")
        most = _max_usages(element)
        is_multiple = attribute(element, "choice") == "multiple"
        to_names = attribute(element, "toName") or self._only_object
        return Control(
            tag=element.tag,
            name=name,
            to_name=to_names.partition(",")[0],  # the server accepts only one
            paths=tuple(dict.fromkeys(paths)),
            options_field=fields[0] if fields else None,
            is_nested=flag(element, "allowNested") or any(len(path) > 1 for path in paths),
            is_multiple=most != 1 if element.tag == "Taxonomy" else is_multiple,
            is_required=flag(element, "required"),
            max_choices=most,
            conditions=self._all_conditions(element),
            is_declared=bool(attribute(element, "toName")),
        )

    def _region_control(self, element: Element) -> RegionControl:
        to_name, kind = attribute(element, "toName"), OBJECT_FOR[element.tag]
        marked = self._objects.get(to_name)
        if marked is None or marked.tag != kind or attribute(marked, "valueList"):
            raise Unfillable(f"labels something other than one {kind}")
        if kind == "Text" and attribute(marked, "valueType") == "url":
            raise Unfillable("labels a text that is not in the task")
        labels = [attribute(e, "alias") or attribute(e, "value") for e in element.iter("Label")]
        if not labels or VARIABLE.search("".join([element.get("value", ""), *labels])):
            raise Unfillable("is not given its labels by the config")
        return RegionControl(
            tag=element.tag,
            name=element.get("name", ""),
            to_name=to_name,
            paths=tuple((label,) for label in dict.fromkeys(labels)),
            is_multiple=True,
            is_required=flag(element, "required"),
            usages=tuple(
                (label, most)
                for label, e in zip(labels, element.iter("Label"), strict=True)
                if (most := _max_usages(e) or _max_usages(element))
            ),
            conditions=self._all_conditions(element),
            content=attribute(marked, "value"),
            most_names=len(labels) if attribute(element, "choice") == "multiple" else 1,
        )

    def _all_conditions(self, element: Element) -> tuple[Condition, ...]:
        return tuple(c for around in self._around(element) for c in self._conditions(around))

    def _around(self, element: Element | None) -> Iterator[Element]:
        while element is not None:
            yield element
            element = self._parent_of.get(element)

    def _conditions(self, element: Element) -> Iterator[Condition]:
        when, values = attribute(element, "visibleWhen"), attribute(element, "whenChoiceValue")
        if element.tag == "Repeater":
            raise Unfillable("is in a Repeater")
        if when in ON_CHOICES or (values and not when):
            named, inside = attribute(element, "whenTagName"), set(element.iter())
            parents = [
                control
                for control in self.controls
                if control.tag in CHOICE_TAGS and control not in inside
                if named in ("", control.get("name"))
            ]
            if not parents:
                raise Unfillable("is not always shown (visibleWhen)")
            options = _stored_names(parents, values.split(",") if values else [])
            names = tuple(parent.get("name", "") for parent in parents)
            yield Condition(names, options, ON_CHOICES.get(when, True))
        elif when and when != "no-region-selected":
            raise Unfillable("is not always shown (visibleWhen)")


def _max_usages(element: Element) -> int | None:
    most = attribute(element, "maxUsages")
    return int(most) if re.fullmatch("[0-9]{1,6}", most) else None


def _stored_names(controls: Sequence[Element], values: Sequence[str]) -> frozenset[str]:
    """A condition may name an option by its value, though its alias is what is stored."""
    choices = [choice for control in controls for choice in control.iter("Choice")]
    alias_of = {choice.get("value"): choice.get("alias") for choice in choices}
    return frozenset(alias_of.get(value) or value for value in values)


def _paths_of(element: Element) -> list[tuple[str, ...]]:
    if element.tag == "Pairwise":
        return [("left",), ("right",)]
    if element.tag != "Rating":
        return list(_choice_paths(element, ()))
    stars = attribute(element, "maxRating") or "5"
    if not (re.fullmatch("[0-9]{1,3}", stars) and 0 < int(stars) <= MAX_RATING):
        raise InputError(f"maxRating must be from 1 to {MAX_RATING}, not {stars!r}.")
    return [(str(star),) for star in range(1, int(stars) + 1)]


def _choice_paths(element: Element, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for child in element:
        if child.tag == "Choice":
            yield (path := (*above, child.get("alias") or child.get("value", "")))
            yield from _choice_paths(child, path)
        elif child.tag not in VALUE_KEYS:  # a question may sit inside another
            yield from _choice_paths(child, above)
