"""What the project examples share: a new project, `hlq run`, and a simulated annotator.

They use the server in LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY, and leave their project there.
"""

import os
import subprocess
import sys

from hlq_ls_plugin.demo.annotator import SimulatedAnnotator
from hlq_ls_plugin.demo.projects import create_project, native_export
from hlq_ls_plugin.studio.client import Studio


def label_project(
    title: str, config: str, tasks: list[dict], labels: list[str], *flags: str
) -> None:
    studio = Studio(os.environ["LABEL_STUDIO_URL"], os.environ["LABEL_STUDIO_API_KEY"])
    project, ids = create_project(studio, title, config, tasks)
    truth = dict(zip(ids, labels, strict=True))
    annotator = SimulatedAnnotator(project, lambda task: truth[task["id"]])

    command = ["run", f"--project={project.id}", "--grace-seconds=1", *flags]
    print("$ hlq", *command, flush=True)
    with subprocess.Popen([sys.executable, "-m", "hlq_ls_plugin", *command]) as hlq:
        annotator.work_until(lambda: hlq.poll() is not None, pause=0.1)
    if hlq.returncode:
        sys.exit(hlq.returncode)

    rows = native_export(project)
    wrong = sum(row["label"] != truth[int(row["id"])] for row in rows)
    print(f"Exported {len(rows)} of {len(tasks)} labels; {wrong} wrong.")
