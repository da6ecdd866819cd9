"""A project on the real test server, with simulated annotators and the true labels."""

import json
import os
import sys
from collections import Counter

import httpx

from hlq_ls_plugin.campaign.state.commands import ChangeSettings, Move, send
from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.campaign.state.phases import ENDED, Event
from hlq_ls_plugin.campaign.state.records import AskedQuestions
from hlq_ls_plugin.demo.annotator import SimulatedAnnotator
from hlq_ls_plugin.demo.projects import choices_config, create_project, import_tasks
from hlq_ls_plugin.reporting.outcome import FullCertificate
from hlq_ls_plugin.reporting.publish import reported_campaign
from hlq_ls_plugin.reporting.status import load_status
from hlq_ls_plugin.studio import writes
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import MARKER, QUEUE_VERSION
from tests.support.data import blobs
from tests.support.processes import run_hlq

CLASSES = ["cat", "dog", "owl"]
CONFIG = choices_config("Text", "text", CLASSES)
TASK_FIELDS = (
    "id,data,annotations,predictions,draft_exists,result,completed_by,updated_by,was_cancelled"
)
QUICK = {"epsilon": 0.2, "grace_seconds": 0}


def blob_tasks(n, seed=0, names=CLASSES):
    X, y = blobs(n, len(names), seed=seed)
    tasks = [{"text": f"item {seed}-{i}", "vector": x.round(3).tolist()} for i, x in enumerate(X)]
    return tasks, [names[label] for label in y]


def is_machine(annotation):
    is_marked = MARKER in json.dumps(annotation["result"]) or annotation["result"] == []
    return is_marked and annotation["updated_by"] is None


class RecordingAnnotator(SimulatedAnnotator):
    def __init__(self, site, login):
        project = Project(Studio(login.url, login.token), site.project.id)
        super().__init__(
            project, lambda task: site.truth[task["id"]], site.options.get("control", "")
        )
        self._site = site

    def submit(self, *answer, **fields):
        annotation = super().submit(*answer, **fields)
        self._site.human_work[annotation["id"]] = annotation["result"]
        return annotation

    def edit(self, annotation, label):
        result = self.questions.result(label, id=(annotation["result"] or [{}])[0].get("id"))
        self.project.studio.send(
            "PATCH", f"/api/annotations/{annotation['id']}/", {"result": result}
        )
        self._site.human_work[annotation["id"]] = result

    def draft(self, task_id, annotation_id=None, **fields):
        place = f"annotations/{annotation_id}/drafts" if annotation_id else "drafts"
        body = {"result": self.questions.result(self._site.truth[task_id]), **fields}
        return self.project.studio.send("POST", f"/api/tasks/{task_id}/{place}", body)


class Site:
    def __init__(self, login, folder, config, tasks, labels, settings, options):
        self.login, self.folder, self.options = login, folder, options
        self.studio = Studio(login.url, login.token)
        self.project, self.ids = create_project(
            self.studio, "Test project", config, tasks, **settings
        )
        self.truth = dict(zip(self.ids, labels, strict=True))
        self.human_work = {}
        self.connect(login.url)

    def connect(self, url, token=None):
        """Start afresh, as a new process would, reaching the server at `url`."""
        self.url = url
        self.state = StateDir(self.folder, url)
        self.store = self.state.open(self.project.id)
        self.driven = Project(Studio(url, token or self.login.token), self.project.id)
        self.campaign = reported_campaign(self.driven, self.store, self.folder)

    def annotator(self, login=None):
        return RecordingAnnotator(self, login or self.login)

    def send_options(self):
        send(self.store, ChangeSettings(values=self.options))

    def start(self):
        send(self.store, Move(event=Event.START))
        self.connect(self.url)

    def read_tasks(self):
        return [task for _, tasks in self.project.read(self.ids) for task in tasks]

    def step(self):
        self.send_options()
        self.campaign.step()
        return self.status

    @property
    def status(self):
        return load_status(self.store, self.project.id)

    def certificate(self):
        return self.store.get(FullCertificate).fields

    def labeler_state(self):
        controls = list(self.store.get(AskedQuestions).by_control)
        return self.store.arrays(f"labeler {controls[-1]}") if controls else {}

    def send_raw(self, method, path, body):
        headers = {**self.studio.auth_headers(), "Content-Type": "application/json"}
        return httpx.request(
            method, self.login.url + path, content=body, headers=headers, timeout=60
        )

    def act(self, action, ids, **form):
        return writes.act(self.project, action, ids, **form)

    def finish(self, *annotators, turn=None, answers_a_turn=10):
        """Take turns with the annotators until the run ends."""
        if not (annotators or turn or self.human_work or self.project.locked()):
            turn = self._answer_head_of_queue
        annotators = annotators or [self.annotator()]
        for _ in range(150):
            if self.step().phase in ENDED:
                return self.status
            for annotator in annotators * max(answers_a_turn // len(annotators), 1):
                (turn or SimulatedAnnotator.answer_next)(annotator)
        raise AssertionError(f"The run did not end: {self.status}")

    def _answer_head_of_queue(self, annotator):
        """Saves asking the server for each task, where a test only needs a finished run."""
        queued = [
            (prediction["score"], task["id"], task["data"])
            for task in self.store.tasks()
            if not task["annotations"] and task["id"] not in annotator.answered
            for prediction in task["predictions"]
            if prediction["model_version"] == QUEUE_VERSION
        ]
        if queued:
            _, task, data = min(queued, key=lambda each: each[:2])
            annotator.submit(task, self.truth[task], data)
            annotator.answered.append(task)

    def add(self, tasks, labels):
        ids = import_tasks(self.project, tasks)
        self.truth |= dict(zip(ids, labels, strict=True))
        return ids

    def predict(self, version, labels, scores=None):
        """Import another model's predictions, as a label for each task id."""
        questions = self.annotator().questions
        writes.import_predictions(
            self.project,
            [
                {"task": task, "result": questions.result(label), "model_version": version}
                | ({"score": scores[task]} if scores else {})
                for task, label in labels.items()
            ],
        )

    def delete(self, ids):
        tasks = self.tasks()
        for task in ids:
            del self.truth[task]
            for annotation in tasks[task]["annotations"]:
                self.human_work.pop(annotation["id"], None)
        self.act("delete_tasks", ids)

    def exported(self):
        """Label Studio's own JSON export."""
        path = f"{self.project.path}/export"
        return self.studio.get(path, exportType="JSON", download_all_tasks=True)

    def tasks(self):
        """As the server has them now, by id. A trimmed list is far quicker than an export."""
        query = {"project": self.project.id, "page_size": 5000, "resolve_uri": False}
        listed = self.studio.get("/api/tasks/", fields="all", include=TASK_FIELDS, **query)["tasks"]
        return {task["id"]: task for task in sorted(listed, key=lambda task: task["id"])}

    def machine_annotations(self):
        return {
            t["id"]: a for t in self.tasks().values() for a in t["annotations"] if is_machine(a)
        }

    def queue(self):
        """The unanswered tasks that have a queue prediction, lowest score first."""
        queued = sorted(
            (prediction["score"], task["id"])
            for task in self.tasks().values()
            for prediction in task["predictions"]
            if prediction["model_version"] == QUEUE_VERSION and not task["annotations"]
        )
        return list(dict.fromkeys(task for _, task in queued))

    def answered(self):
        tasks = self.tasks().values()
        return {t["id"] for t in tasks for a in t["annotations"] if a["id"] in self.human_work}

    def drawn(self):
        state = self.labeler_state()
        return state["task_ids"][state["draw_row"]].tolist() if state else []

    def tabs(self):
        return [
            view["data"]["title"]
            for view in self.studio.get("/api/dm/views/", project=self.project.id)
        ]

    def command(self, *arguments, **variables):
        environment = {
            **os.environ,
            **self.login.environment,
            "LABEL_STUDIO_URL": self.url,
            "HLQ_STATE_DIR": str(self.folder),
            "HLQ_PROJECT": str(self.project.id),
            **variables,
        }
        return {
            "args": [sys.executable, "-m", "hlq_ls_plugin", *map(str, arguments)],
            "env": environment,
            "text": True,
        }

    def hlq(self, *arguments, exit_code=0, **variables):
        code, output = run_hlq([*map(str, arguments)], self.command(**variables)["env"])
        assert code == exit_code, output
        assert "Traceback" not in output and self.login.token not in output
        return output

    def check_human_work(self):
        tasks = self.tasks().values()
        found = {a["id"]: a["result"] for task in tasks for a in task["annotations"]}
        assert {key: found.get(key) for key in self.human_work} == self.human_work

    def check_undone(self, left=(), predictions=None):
        self.check_human_work()
        settings = self.project.settings()
        assert list(self.machine_annotations()) == list(left)
        assert (settings["sampling"], settings["model_version"] or "") == (
            "Sequential sampling",
            "",
        )
        assert self.project.prediction_counts() == (predictions or {})
        assert self.tabs() == ["Default"]

    def check(self, unlabelled=()):
        """No human work lost or changed, no doubled label, and a certificate that is true."""
        self.check_human_work()
        questions, status = self.annotator().questions, self.status
        wrong = machine_labelled = 0
        for task in self.tasks().values():
            answers = [a for a in task["annotations"] if not a["was_cancelled"]]
            kinds = Counter(map(is_machine, answers))
            assert not kinds[True] or len(answers) == 1, f"task {task['id']} has a doubled label"
            assert answers or task["id"] in unlabelled, f"task {task['id']} has no label"
            if kinds[True]:
                machine_labelled += 1
                label = questions.label_in(answers[0]["result"], task["data"])
                wrong += not questions.agree(label, self.truth[task["id"]], iou=0.5)
        assert machine_labelled > 0
        assert wrong <= status.certificate["max_errors"] <= status.epsilon * len(self.truth)
