"""Times the write-back of 20,000 labels to a new local Label Studio, beside one SDK call each."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from label_studio_sdk import LabelStudio

from hlq_ls_plugin.campaign import writeback
from hlq_ls_plugin.campaign.mirror import Mirror
from hlq_ls_plugin.campaign.store import StateDir
from hlq_ls_plugin.demo.projects import choices_config, create_project
from hlq_ls_plugin.demo.servers import local_studio
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.config import parse_form

BULK, SINGLE = 20_000, 200

with TemporaryDirectory() as folder, local_studio(Path(folder)) as login:
    config = choices_config("Text", "text", ["yes", "no"])
    form, tasks = parse_form(config), [{"text": f"Task {i}"} for i in range(BULK + SINGLE)]
    project, ids = create_project(Studio(login.url, login.token), "Writing", config, tasks)
    sdk = LabelStudio(base_url=login.url, api_key=login.token)
    started = time.perf_counter()
    for task in ids[BULK:]:
        sdk.annotations.create(task, result=[form.control.region("yes")])
    single_rate = SINGLE / (time.perf_counter() - started)

    mirror = Mirror(project, StateDir(Path(folder), login.url).open(project.id), form)
    mirror.refresh()
    labels = dict.fromkeys(ids[:BULK], writeback.MachineLabel("yes", 0.9))
    started = time.perf_counter()
    writeback.write_predictions(mirror, labels, form.control)
    writeback.write_annotations(mirror, labels)
    rate = BULK / (time.perf_counter() - started)
    print(f"Ours, read back and checked: {rate:.0f} a second. One call each: {single_rate:.1f}.")
    print(f"{rate / single_rate:.0f} times as fast.")
