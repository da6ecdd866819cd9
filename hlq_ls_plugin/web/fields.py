"""What the pages' forms send, and the settings that it stands for."""

from collections.abc import Mapping
from decimal import Decimal, DecimalException
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, Request

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.web.guard import limited_body

Fields = Mapping[str, str]


async def _posted(request: Request) -> Fields:
    body = (await limited_body(request)).decode(errors="replace")
    return dict(parse_qsl(body, keep_blank_values=True))


Posted = Annotated[Fields, Depends(_posted)]


def promise_in(fields: Fields) -> dict[str, Any]:
    """The options that both starting and changing a run ask for, as far as they were sent."""
    chosen: dict[str, Any] = {}
    if "percent" in fields:
        chosen["epsilon"] = share_in(fields["percent"], "The share of wrong labels")
    if "people" in fields:
        chosen["second_opinions"] = fields["people"] == "2"
    if "budget" in fields:
        chosen["budget"] = fields["budget"].strip() or 0
    return chosen


def promise_fields(epsilon: float, second_opinions: bool, budget: int) -> dict[str, str]:
    people = "2" if second_opinions else "1"
    return {"percent": in_percent(epsilon), "people": people, "budget": str(budget or "")}


def share_in(percent: str, name: str) -> float:
    try:
        if 0 < (share := float(Decimal(percent) / 100)) < 1:  # in floats, 1.1 / 100 is not 0.011
            return share
    except (DecimalException, ValueError):
        pass
    raise InputError(f"{name} must be a percentage above 0 and below 100, not {percent[:20]!r}.")


def in_percent(share: float) -> str:
    return f"{(Decimal(str(share)) * 100).normalize():f}"
