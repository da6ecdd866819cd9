"""Our entry among a project's ML backends, and the webhook that comes with it."""

import base64
from typing import Any

from hlq_ls_plugin.studio.client import Refused
from hlq_ls_plugin.studio.project import Project

BACKEND_VERSION = "hlq"  # what /setup answers, and so how we recognise our own entry
EVENTS = ["ANNOTATION_CREATED", "ANNOTATION_UPDATED", "PROJECT_UPDATED"]


def our_backend(project: Project) -> dict[str, Any] | None:
    return next((b for b in project.backends() if b["model_version"] == BACKEND_VERSION), None)


def reread_backend(project: Project, backend: dict[str, Any]) -> dict[str, Any] | None:
    """Unlike listing them, this does not make the server call the project's other backends."""
    try:
        return project.studio.get(f"/api/ml/{backend['id']}")
    except Refused as error:
        if error.status != 404:
            raise
        return None


def webhooks_of(project: Project, backend: dict[str, Any]) -> list[dict[str, Any]]:
    address = backend["url"].rstrip("/") + "/webhook"
    webhooks = project.studio.get("/api/webhooks/", project=project.id)
    return [webhook for webhook in webhooks if webhook["url"] == address]


def tune_webhook(project: Project, backend: dict[str, Any], password: str | None) -> None:
    """Add the password, which Label Studio leaves out, and drop the slow bulk events."""
    login = base64.b64encode(f"hlq:{password}".encode()).decode()
    wanted = {
        "send_for_all_actions": False,
        "actions": EVENTS,
        "headers": {"Authorization": f"Basic {login}"} if password else {},
    }
    for webhook in webhooks_of(project, backend):
        if webhook["send_for_all_actions"] or webhook["headers"] != wanted["headers"]:
            project.studio.send("PATCH", f"/api/webhooks/{webhook['id']}/", wanted)
