"""Times the write-back of 20,000 labels to a new local Label Studio, beside one SDK call each."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from hlq_ls_plugin.campaign.act.labels import write_annotations, write_predictions
from hlq_ls_plugin.campaign.decide import MachineLabel
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.campaign.undo import undo
from hlq_ls_plugin.demo.projects import choices_config, create_project
from hlq_ls_plugin.demo.servers import local_studio
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.studio.client import Studio

BULK, SINGLE = 20_000, 200


class TimedStudio(Studio):
    def send(self, method, *args, **query):
        reply = super().send(method, *args, **query)
        if method == "POST":
            self.written_at = time.perf_counter()
        return reply


def seconds_singly(tasks: list[int]) -> float:
    started = time.perf_counter()
    for task in tasks:
        studio.sdk.annotations.create(task, result=form.questions.result("yes"))
    return time.perf_counter() - started


with TemporaryDirectory() as folder, local_studio(Path(folder)) as login:
    config, studio = (
        choices_config("Text", "text", ["yes", "no"]),
        TimedStudio(login.url, login.token),
    )
    form, tasks = parse_form(config), [{"text": f"Task {i}"} for i in range(BULK + SINGLE)]
    project, ids = create_project(studio, "Writing", config, tasks)
    seconds = seconds_singly(ids[BULK::2])  # half on the empty project, and half on the full one

    store = StateDir(Path(folder), login.url).open(project.id)
    cache = TaskCache(project, store, form)
    cache.refresh()
    labels = dict.fromkeys(ids[:BULK], MachineLabel("yes", 0.9))
    started = time.perf_counter()
    write_predictions(cache, labels, form.questions)
    write_annotations(cache, labels)
    cache.refresh()  # or reading put off until the next poll would not be counted
    ends = {"Written": studio.written_at, "Written and checked": time.perf_counter()}

    single_rate = SINGLE / (seconds + seconds_singly(ids[BULK + 1 :: 2]))
    print(f"One call each: {single_rate:.1f} a second")
    for stage, end in ends.items():
        rate = BULK / (end - started)
        print(f"{stage}: {rate:.0f} a second, {rate / single_rate:.0f} times as fast")

    started = time.perf_counter()
    removed = undo(project, store).removed
    print(f"Undo: {removed:,} labels at {removed / (time.perf_counter() - started):.0f} a second")
