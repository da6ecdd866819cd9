"""What the operator of `hlq serve` has configured. No request can change any of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hlq_ls_plugin.campaign.state.folder import StateDir


@dataclass(frozen=True)
class ServeSettings:
    state: StateDir
    api_key: str = field(repr=False)
    password: str | None = field(repr=False)
    defaults: Mapping[str, Any]  # options for every project, unless its extra params differ
    allowed: Sequence[str]  # models, files and addresses that extra params may name
    browser_url: str  # Label Studio, as people's browsers reach it
