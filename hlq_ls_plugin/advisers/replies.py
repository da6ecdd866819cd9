"""A form's questions as a JSON object for an LLM to fill in, and its replies as labels."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from hlq_ls_plugin.forms.controls import VALUE_KEYS, Control, Data, leaves_in, picks_in
from hlq_ls_plugin.forms.questions import Questions

Path = tuple[str, ...]


class Replies:
    def __init__(self, questions: Questions, wording: Mapping[tuple[str, str], str]) -> None:
        """`wording` has the text that people read, by control and alias."""
        self._questions, self._wording = questions, wording

    def options(self, control: Control, data: Data) -> dict[str, Path]:
        """Each option's path as it is stored, under the words that stand for it."""
        listed = (tuple(control.shown(step, data) for step in path) for path in control.paths)
        paths = [*listed, *((option,) for option in control.own_options(data))]
        return {self._in_words(control, path): path for path in paths}

    def schema(self, data: Data) -> dict[str, Any]:
        def of(control: Control) -> dict[str, Any]:
            one = {"type": "string", "enum": list(self.options(control, data))}
            if control.is_multiple:
                return {"type": "array", "items": one}
            return {"anyOf": [one, {"type": "null"}]} if self.is_optional(control) else one

        return {
            "type": "object",
            "properties": {control.name: of(control) for control in self._questions.controls},
            "required": list(self._questions.by_name),
            "additionalProperties": False,
        }

    def is_optional(self, control: Control) -> bool:
        is_one_of_several = self._questions.only is None
        return is_one_of_several and (bool(control.conditions) or not control.is_required)

    def reply_for(self, label: str, data: Data) -> str:
        reply: dict[str, Any] = {}
        for name, answer in self._questions.values(label, data).items():
            control = self._questions.by_name[name]
            picks = [] if answer is None else picks_in(answer)
            words = [self._in_words(control, tuple(leaves_in(pick))) for pick in picks]
            reply[name] = words if control.is_multiple else max(words, key=len, default=None)
        return json.dumps(reply, ensure_ascii=False)

    def label_in(self, reply: str, data: Data) -> str | None:
        """None unless the reply is something that a person could submit on this task."""
        given, result = self._parsed(reply), []
        if not given.keys() & self._questions.by_name.keys():
            return None
        for control in self._questions.controls:
            if (answer := given.get(control.name)) in (None, []):
                continue
            options = self.options(control, data)
            options = {_plain(words): path for words, path in options.items()} | options
            picks = map(str, picks_in(answer))
            paths = [options.get(pick) or options.get(_plain(pick), ()) for pick in picks]
            if not all(paths) or (len(paths) > 1 and not control.is_multiple):
                return None
            value = {VALUE_KEYS[control.tag]: _stored(control, list(dict.fromkeys(paths)))}
            result.append({"from_name": control.name, "value": value})
        label = self._questions.label_in(result, data)
        return label if label is not None and self._questions.offers(label, data) else None

    def _parsed(self, reply: str) -> dict[str, Any]:
        """Without structured output, models put words around the object, or give a bare answer."""
        with suppress(ValueError, RecursionError):
            return json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
        return {self._questions.only.name: reply} if self._questions.only else {}

    def _in_words(self, control: Control, path: Path) -> str:
        return " > ".join(self._wording.get((control.name, step), step) for step in path)


def _stored(control: Control, paths: Sequence[Path]) -> Any:
    """The value that the labelling screen would submit."""
    if control.tag == "Taxonomy":
        return list(map(list, paths))
    if control.is_nested:  # picking a choice picks those above it too
        above = dict.fromkeys(path[: depth + 1] for path in paths for depth in range(len(path)))
        return list(map(list, above))
    if control.tag == "Choices":
        return [path[0] for path in paths]
    return int(paths[0][0]) if control.tag == "Rating" else paths[0][0]


def _plain(words: str) -> str:
    return re.sub(r"^[\s\"'`*]+|[\s\"'`*.]+$", "", words).casefold()
