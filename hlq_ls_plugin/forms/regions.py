"""Spans of a text and boxes on an image: how they are read, written and compared.

An answer is a sorted list of regions. Each is a result's `value`, with the image's size if the
result gave it.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hlq_ls_plugin.forms.content import value_in
from hlq_ls_plugin.forms.controls import Control, Data

OBJECT_FOR = {"Labels": "Text", "RectangleLabels": "Image"}
SPAN = ("start", "end")
BOX = ("x", "y", "width", "height")  # in percent of the image
LIMITS = {**dict.fromkeys(BOX, 100), "rotation": 360}
ABOUT_THE_IMAGE = ("original_width", "original_height", "image_rotation")

Region = dict[str, Any]


@dataclass(frozen=True)
class RegionControl(Control):
    content: str = ""  # the template of the text or image that it marks
    most_names: int = 1  # of labels on one region
    usages: tuple[tuple[str, int], ...] = ()  # how often each limited label may be used

    @property
    def needs_data(self) -> bool:
        return False  # an answer holds all that is written

    def answer_in(self, regions: list[dict[str, Any]], data: Data) -> Any:
        own = [region for region in regions if region.get("from_name") == self.name]
        return self.canonical([self._read(region, data) for region in own])

    def canonical(self, chosen: Any) -> Any:
        return sorted(chosen, key=self._order) if chosen else None

    def shown(self, answer: Any, data: Data) -> Any:
        return answer

    def regions(self, answer: Any, data: Data) -> list[dict[str, Any]]:
        return [
            {
                "from_name": self.name,
                "to_name": self.to_name,
                "type": self._key,
                "value": {k: v for k, v in region.items() if k not in ABOUT_THE_IMAGE},
                **{k: v for k, v in region.items() if k in ABOUT_THE_IMAGE},
            }
            for region in answer
        ]

    def choices_in(self, answer: Any) -> Iterator[str]:
        return (name for region in answer for name in region[self._key])

    def in_words(self, answer: Any) -> str:
        def one(region: Region) -> str:
            names = "+".join(region[self._key])
            return f"{names} {region['text']!r}" if "text" in region else names

        return ", ".join(map(one, answer))

    def offers(self, answer: Any, data: Data) -> bool:
        uses = Counter(self.choices_in(answer))
        is_within_limit = all(uses[name] <= most for name, most in self.usages)
        return is_within_limit and all(map(self._is_valid, answer))

    def is_importable(self, answer: Any) -> bool:
        # The bulk import has limits for boxes that the labelling screen lacks.
        return all(
            region.get(name, 0) <= most for region in answer for name, most in LIMITS.items()
        )

    def beyond(self, answer: Any, other: Any, iou: float) -> list[str]:
        alone = [a for a in answer if not any(self._are_alike(a, b, iou) for b in other)]
        return list(self.choices_in(alone))

    def agrees(self, first: Any, second: Any, iou: float) -> bool:
        """Whether the regions can be paired off, each with one that is the same."""
        if len(first) != len(second):
            return False
        if first == second:
            return True
        return _can_pair([[self._are_alike(a, b, iou) for b in second] for a in first])

    @property
    def _key(self) -> str:
        return self.tag.lower()

    @property
    def _place(self) -> tuple[str, ...]:
        return SPAN if self.tag == "Labels" else BOX

    def _read(self, result: dict[str, Any], data: Data) -> Region:
        """A coordinate that is missing or is no number becomes None."""
        value = result["value"] if isinstance(result.get("value"), dict) else {}
        names = value.get(self._key)
        region: Region = {name: _number(value.get(name)) for name in self._place}
        region[self._key] = sorted(map(str, names)) if isinstance(names, list) else []
        if self.tag == "RectangleLabels":
            about = {name: _number(result.get(name)) for name in ABOUT_THE_IMAGE}
            region |= {name: number for name, number in about.items() if number is not None}
            return region | {"rotation": _number(value.get("rotation")) or 0}
        text, start, end = str(value_in(data, self.content)), region["start"], region["end"]
        is_inside = (
            isinstance(start, int) and isinstance(end, int) and 0 <= start < end <= len(text)
        )
        return region | {"text": text[start:end]} if is_inside else region

    def _order(self, region: Region) -> tuple[Any, ...]:
        return *(region[name] or 0 for name in self._place), json.dumps(region, sort_keys=True)

    def _is_valid(self, region: Region) -> bool:
        names = region[self._key]
        if not (names and set(names) <= set(self.options)) or len(names) > self.most_names:
            return False
        if self.tag == "Labels":
            return "text" in region
        return _is_placed(region) and region["width"] > 0 and region["height"] > 0

    def _are_alike(self, a: Region, b: Region, iou: float) -> bool:
        if a[self._key] != b[self._key]:
            return False
        if self.tag == "Labels":
            return all(a[name] == b[name] for name in SPAN)
        return _is_placed(a) and _is_placed(b) and _iou(a, b) >= iou


def _number(value: Any) -> float | int | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < math.inf:
        return None
    return int(value) if value == int(value) else value


def _can_pair(alike: list[list[bool]]) -> bool:
    from scipy import sparse  # slow to import, and `hlq status` needs none of it
    from scipy.sparse.csgraph import maximum_bipartite_matching

    return bool((maximum_bipartite_matching(sparse.csr_array(alike)) >= 0).all())


def _is_placed(box: Region) -> bool:
    return all(box[name] is not None for name in BOX)


def _iou(a: Region, b: Region) -> float:
    """The area that two boxes share, over the area that they cover."""
    first, second = _outline(a), _outline(b)
    covered = first.union(second).area
    return first.intersection(second).area / covered if covered else 0


def _outline(box: Region) -> Any:
    """A box turns about its top left corner, in pixels rather than in percent."""
    import shapely
    from shapely import affinity

    x, y, width, height = (box[name] for name in BOX)
    aspect = (box.get("original_width") or 1) / (box.get("original_height") or 1)
    upright = shapely.box(x * aspect, y, (x + width) * aspect, y + height)
    turned = affinity.rotate(upright, box["rotation"], origin=(x * aspect, y))
    return affinity.scale(turned, 1 / aspect, origin=(0, 0))
