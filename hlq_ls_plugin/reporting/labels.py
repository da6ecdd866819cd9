"""How labels read. Every label that a person sees on a page or in a message comes from here."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from hlq_ls_plugin.forms.controls import Data
from hlq_ls_plugin.forms.questions import Questions

# For a moment after the form changes, the stored labels are still those of the form before.
UNREADABLE = (ValueError, KeyError, AttributeError, TypeError)


class Class(NamedTuple):
    """What a task can be counted under: its label, or one option where a label has several."""

    key: str  # as the labeler's estimates call it
    name: str
    question: str = ""


class Labels:
    def __init__(self, questions: Questions) -> None:
        self._questions = questions

    def text(self, label: str, data: Data | None = None) -> str:
        """With a task's `data`, options that come from the task are in its own words."""
        questions = self._questions
        with suppress(*UNREADABLE):
            if data is None or not questions.needs_data:
                return questions.in_words(label)
            values = questions.values(label, data)
            return questions.in_words(questions.label_of(values) or label)
        return label

    def classes_in(self, label: str) -> list[Class]:
        """In the order of the form's questions. Spans and boxes have none."""
        if self._questions.has_regions:
            return []
        if not self._questions.has_parts:
            return [Class(label, self.text(label))]
        with suppress(*UNREADABLE):
            order = list(self._questions.by_name)
            parts = sorted(self._questions.split(label), key=lambda part: order.index(part[0]))
            return [self._option(*part) for part in parts]
        return []

    def listed(self) -> dict[Class, str]:
        """The classes that the form lists, each with its name in a recall promise."""
        questions = self._questions
        if not questions.has_parts:
            return {Class(label, label): label for label in questions.classes or ()}
        return {
            self._option(control.name, option): f"{control.name}:{option}"
            for control in questions.controls
            if control.is_flat or control.tag == "Rating"
            for option in control.options
        }

    def promisable(self) -> dict[Class, str]:
        """Those of them that the recall setting can hold, since it separates names by commas."""
        return {each: name for each, name in self.listed().items() if "," not in name}

    def title(self, key: str) -> str:
        """For the `key` of a class."""
        option, _, question = key.removesuffix(")").rpartition(" (")
        if self._questions.has_parts and question in self._questions.by_name:
            return f"{self._option(question, option).name} ({question})"
        return self.text(key)

    def readable_in(self, text: str, keys: Iterable[str]) -> str:
        """A sentence of the labeler's, with titles in place of the classes' `keys`."""
        for key in keys:
            if key in text:
                text = text.replace(key, self.title(key))
        return text

    def _option(self, question: str, option: str) -> Class:
        control = self._questions.by_name[question]
        name = option if control.is_flat else control.in_words([json.loads(option)])
        return Class(f"{option} ({question})", name, question)
