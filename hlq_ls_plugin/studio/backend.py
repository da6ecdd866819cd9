"""Our entry among a project's ML backends, and the webhook that comes with it."""

import base64
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.session import Refused

BACKEND_VERSION = "hlq"  # what /setup answers, and so how we recognise our own entry
EVENTS = ["ANNOTATION_CREATED", "ANNOTATION_UPDATED", "PROJECT_UPDATED"]


@dataclass(frozen=True)
class Backend:
    id: int
    title: str
    url: str
    is_ours: bool
    is_connected: bool
    created_at: datetime
    extra_params: Any


def backends(project: Project) -> list[Backend]:
    return [_backend(entry) for entry in project.studio.sdk.ml.list(project=project.id)]


def our_backend(project: Project) -> Backend | None:
    return next((backend for backend in backends(project) if backend.is_ours), None)


def reread_backend(project: Project, backend: Backend) -> Backend | None:
    """Unlike listing them, this does not make the server call the project's other backends."""
    try:
        return _backend(project.studio.sdk.ml.get(backend.id))
    except Refused as error:
        if error.status != 404:
            raise
        return None


def webhooks_of(project: Project, backend: Backend) -> list[Any]:
    address = backend.url.rstrip("/") + "/webhook"
    webhooks = project.studio.sdk.webhooks.list(project=project.id)
    return [webhook for webhook in webhooks if webhook.url == address]


def tune_webhook(project: Project, backend: Backend, password: str | None) -> None:
    """Add the password, which Label Studio leaves out, and drop the slow bulk events."""
    login = base64.b64encode(f"hlq:{password}".encode()).decode()
    headers = {"Authorization": f"Basic {login}"} if password else {}
    for webhook in webhooks_of(project, backend):
        if webhook.send_for_all_actions or webhook.headers != headers:
            project.studio.sdk.webhooks.update(
                webhook.id, send_for_all_actions=False, actions=EVENTS, headers=headers
            )


def _backend(entry: Any) -> Backend:
    return Backend(
        id=entry.id,
        title=entry.title,
        url=entry.url,
        is_ours=entry.model_version == BACKEND_VERSION,
        is_connected=entry.state == "CO",
        created_at=entry.created_at,
        extra_params=entry.extra_params,
    )
