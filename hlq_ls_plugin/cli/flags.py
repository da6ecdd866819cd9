"""Flags that several commands share, and the objects that they stand for."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hlq_ls_plugin.campaign.options import Options

if TYPE_CHECKING:
    from hlq_ls_plugin.campaign.state.folder import StateDir
    from hlq_ls_plugin.studio.project import Project

Command = Callable[..., None]

ProjectId = Annotated[
    int | None, typer.Option("--project", envvar="HLQ_PROJECT", min=1, help="The project's number.")
]
Url = Annotated[
    str,
    typer.Option(
        envvar="LABEL_STUDIO_URL",
        show_default=False,
        help="Label Studio's address, or a project's.",
    ),
]
StateRoot = Annotated[
    Path | None, typer.Option(envvar="HLQ_STATE_DIR", help="The folder for state and caches.")
]
BrowserUrl = Annotated[
    str,
    typer.Option(
        envvar="HLQ_BROWSER_URL",
        show_default=False,
        help="Label Studio's address for links, if it differs.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def with_options(*names: str) -> Callable[[Command], Command]:
    """Add a flag for each of the named `Options`, or all. Those given arrive as `**chosen`."""
    options = {name: Options.model_fields[name] for name in names or Options.model_fields}
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            annotation=type(option.default) | None,
            default=typer.Option(
                None,
                envvar=f"HLQ_{name.upper()}",
                help=str(option.description)
                + (f" Default: {option.default}." if option.default else ""),
            ),
        )
        for name, option in options.items()
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_given_only(**values: Any) -> None:
            command(**{k: v for k, v in values.items() if v is not None or k not in options})

        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        with_given_only.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        with_given_only.__annotations__ = {p.name: p.annotation for p in own + added}
        return with_given_only

    return decorate


def api_key() -> str:
    """Never a flag, which other users of the machine could read."""
    return os.environ.get("LABEL_STUDIO_API_KEY", "")


def state_root(given: Path | None) -> Path:
    from platformdirs import user_state_path

    return given or user_state_path("hlq")


def state_of(url: str, root: Path | None) -> "StateDir":
    from hlq_ls_plugin.campaign.state.folder import StateDir
    from hlq_ls_plugin.studio.client import server_address

    return StateDir(state_root(root), server_address(url))


def named_project(given: int | None, url: str) -> int | None:
    from hlq_ls_plugin.studio.client import project_in

    return given or project_in(url)


def chosen_project(given: int | None, url: str) -> int:
    if project := named_project(given, url):
        return project
    raise typer.BadParameter("Name a project. `hlq run` alone lists them.", param_hint="--project")


def project_at(url: str, project_id: int) -> "Project":
    from hlq_ls_plugin.studio.client import Studio
    from hlq_ls_plugin.studio.project import Project

    return Project(Studio(url, api_key()), project_id)
