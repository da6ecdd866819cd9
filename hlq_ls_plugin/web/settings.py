"""What the operator of `hlq serve` has configured. No request can change any of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hlq_ls_plugin.campaign.options import from_extra_params
from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Project


@dataclass(frozen=True)
class ServeSettings:
    state: StateDir
    api_key: str = field(repr=False)
    password: str | None = field(repr=False)
    defaults: Mapping[str, Any]  # options for every project, unless its extra params differ
    allowed: Sequence[str]  # models, files and addresses that extra params and the pages may name
    browser_url: str  # Label Studio, as people's browsers reach it
    flags: Mapping[str, object] = field(default_factory=dict)  # that printed commands need

    def studio(self) -> Studio:
        return Studio(self.state.server_url, self.api_key)

    def project(self, project_id: int) -> Project:
        return Project(self.studio(), project_id)

    def served_options(self, extra_params: Any) -> dict[str, Any]:
        return {**self.defaults, **from_extra_params(extra_params, self.allowed)}
