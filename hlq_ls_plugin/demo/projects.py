"""Sample projects."""

import base64
import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any
from xml.sax.saxutils import quoteattr

import httpx
import numpy as np
from PIL import Image

from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.session import TIMEOUT

IMPORT_BATCH = 10_000


def choices_config(tag: str, field: str, classes: Iterable[str], **attributes: str) -> str:
    """A label config that shows one field and asks for one of `classes`."""
    extra = "".join(f" {name}={quoteattr(value)}" for name, value in attributes.items())
    choices = "".join(f"<Choice value={quoteattr(name)}/>" for name in classes)
    return (
        f'<View><{tag} name="content" value="${field}"{extra}/>'
        f'<Choices name="label" toName="content" showInline="true">{choices}</Choices></View>'
    )


def create_project(
    studio: Studio, title: str, config: str, tasks: Sequence[dict[str, Any]], **settings: Any
) -> tuple[Project, list[int]]:
    created = studio.sdk.projects.create(title=title, label_config=config, **settings)
    project = Project(studio, created.id)
    return project, import_tasks(project, tasks)


def import_tasks(project: Project, tasks: Sequence[dict[str, Any]]) -> list[int]:
    """The new tasks' ids, in order."""
    ids = []
    for batch in batches(tasks, IMPORT_BATCH):
        sdk = project.studio.sdk
        ids += sdk.projects.import_tasks(project.id, request=batch, return_task_ids=True).task_ids
    return ids


def png_uri(grey: np.ndarray) -> str:
    png = io.BytesIO()
    Image.fromarray(grey.astype(np.uint8)).save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def digits_project(studio: Studio) -> tuple[Project, dict[int, str]]:
    """scikit-learn's handwritten digits as image tasks, and each task's true label."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    tasks = [
        {
            "image": png_uri(np.kron(255 - 15 * image, np.ones((24, 24)))),
            "pixels": image.ravel().tolist(),
        }
        for image in digits.images
    ]
    config = choices_config("Image", "image", "0123456789", maxWidth="192px")
    project, ids = create_project(studio, "Handwritten digits", config, tasks)
    return project, dict(zip(ids, map(str, digits.target), strict=True))


def native_export(project: Project) -> list[dict[str, str]]:
    """Label Studio's own CSV export, which has a row for each annotation."""
    address = f"{project.studio.url}{project.path}/export?exportType=CSV"
    reply = httpx.get(address, headers=project.studio.auth_headers(), timeout=TIMEOUT)
    return list(csv.DictReader(io.StringIO(reply.raise_for_status().text)))
