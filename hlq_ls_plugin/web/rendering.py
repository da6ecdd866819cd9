"""Templates to HTML. A page holds its own style and script, and may load nothing from outside."""

import base64
import hashlib
import math
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from markupsafe import Markup, escape

from hlq_ls_plugin.hints import with_flags

ASSETS = files(__package__) / "assets"
STYLE = (ASSETS / "style.css").read_text("utf-8")
SCRIPT = "".join((ASSETS / name).read_text("utf-8") for name in ("page.js", "map.js"))
SCRIPT_HASH = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
FILE_POLICY = (
    f"default-src 'none'; script-src 'sha256-{SCRIPT_HASH}'; style-src 'unsafe-inline'; "
    "base-uri 'none'; img-src data:"
)
SERVED_POLICY = f"{FILE_POLICY} 'self'; connect-src 'self'; form-action 'self'"
PHASE_NAMES = {"budget": "budget spent", "review": "to review"}


@dataclass(frozen=True)
class Place:
    """Where a page's links lead, and what its commands need to work."""

    studio: str  # Label Studio, as people's browsers reach it
    project: int | None = None
    flags: Mapping[str, object] = field(default_factory=dict)
    root: str | None = None  # the way to the list of projects; None in a file

    @property
    def is_served(self) -> bool:
        return self.root is not None

    def link(self, path: str = "", **query: Any) -> str:
        """To one of the project's pages."""
        ending = urlencode(query, doseq=True, errors="replace")
        return f"{self.root}projects/{self.project}{path}{'?' * bool(ending)}{ending}"

    def in_studio(self, task: int | None = None) -> str:
        return f"{self.studio}/projects/{self.project}/data" + (f"?task={task}" if task else "")


def render(name: str, place: Place, **values: Any) -> str:
    policy = SERVED_POLICY if place.is_served else FILE_POLICY
    page = TEMPLATES.get_template(name).render(place=place, policy=policy, **values)
    return page.encode(errors="replace").decode()  # tasks can hold half of a surrogate pair


@pass_context
def _prose(context: Any, text: str, project: int | None = None) -> Markup:
    """One of hlq's messages, with its commands complete and set as code."""
    place = context["place"]
    project = project or place.project
    text = with_flags(text, {"--project": project, **place.flags} if project else place.flags)
    return Markup(re.sub(r"`(hlq [^`]*)`", r"<code>\1</code>", str(escape(text))))


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _roughly(share: float) -> str:
    return f"{100 * share:.{int(0 < share < 0.1 or 0.99 < share < 1)}f}%"


def _confidence(share: float) -> str:
    """Rounded down, since no guess is certain."""
    return "" if math.isnan(share) else f"{min(math.floor(100 * share), 99)}%"


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} h" if seconds >= 3600 else f"{math.ceil(seconds / 60)} min"


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
)
TEMPLATES.globals |= {"style": Markup(STYLE), "script": Markup(SCRIPT)}
TEMPLATES.filters |= {
    "count": "{:,.0f}".format,
    "counted": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
    "percent": _percent,
    "roughly": _roughly,
    "confidence": _confidence,
    "duration": _duration,
    "phase": lambda phase: PHASE_NAMES.get(phase, phase),
    "prose": _prose,
    "slug": lambda text: zlib.crc32(text.encode(errors="replace")),  # for an id
}
