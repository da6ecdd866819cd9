"""The main job, from the command line and step by step."""

import csv
import json
import subprocess

import pytest

from hlq_ls_plugin.demo.projects import choices_config, native_export
from hlq_ls_plugin.demo.servers import free_port
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.studio.tabs import QUEUE_TAB, REVIEW_TAB
from tests.support.proxy import watched
from tests.support.site import CLASSES, CONFIG, blob_tasks

SENTENCES = {
    "food": ["I would like to order a {} pizza", "A recipe for {} soup, please"],
    "weather": ["Will it rain in the {} valley", "The forecast is snow on a {} day"],
}
WORDS = ["big", "small", "red", "green", "hot", "cold", "new", "old", "plain", "fancy"]


def test_a_text_project_runs_from_import_to_native_export(new_site, personal_token, tmp_path):
    pairs = [
        (form.format(f"{first}, {second}"), label)
        for label, forms in SENTENCES.items()
        for form in forms
        for first in WORDS
        for second in WORDS[:5]
    ]
    config = choices_config("Text", "text", SENTENCES)
    site = new_site(config, [{"text": text} for text, _ in pairs], [label for _, label in pairs])
    flags = ("--epsilon", 0.15, "--grace-seconds", 1)
    with subprocess.Popen(
        **site.command("run", *flags, LABEL_STUDIO_API_KEY=personal_token)
    ) as run:
        site.annotator().work_until(lambda: run.poll() is not None, pause=0.1)
    assert run.returncode == 0
    site.check()
    assert len(site.human_work) < len(pairs) / 2

    native_labels = {int(row["id"]): row["label"] for row in native_export(site.project)}
    site.hlq("export", "--output", tmp_path / "labels.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "labels.jsonl").read_text().splitlines()]
    assert {row["task_id"]: row["label"] for row in rows} == native_labels
    assert sum(row["source"] == "human" for row in rows) == len(site.human_work)
    status = json.loads(site.hlq("status", "--json"))
    assert (status["phase"], status["epsilon"]) == ("finished", 0.15)

    assert "at most 15%" in site.hlq("run"), "a restart without flags keeps the settings"
    site.hlq("undo", "--yes")
    site.check_human_work()
    assert site.machine_annotations() == {}


def test_questions_are_blind_and_settings_come_back(site):
    site.step()
    predictions = site.studio.get("/api/predictions/", project=site.project.id)
    assert predictions and all(prediction["result"] == [] for prediction in predictions)
    assert site.project.settings()["sampling"] == "Uncertainty sampling"
    assert site.tabs() == ["Default", QUEUE_TAB]
    annotator, queue = site.annotator(), site.queue()
    for _ in range(5):
        annotator.answer_next()
    assert annotator.answered == queue[:5]

    site.finish()
    site.check()
    assert site.project.settings()["sampling"] == "Sequential sampling"
    assert site.queue() == []
    assert site.tabs() == ["Default", REVIEW_TAB]
    assert annotator.next_task() is None


def test_the_papers_strategy_completes(new_site):
    tasks, labels = blob_tasks(400, names=CLASSES[:1])
    site = new_site(tasks=tasks, labels=labels, strategy="paper", epsilon=0.4)
    site.finish(*[site.annotator()] * 30)
    site.check()
    assert site.certificate()["evidence"]["clusters"][0]["draws"] == 130


def test_a_dry_run_changes_nothing_and_no_project_lists_them(site):
    before = site.project.settings()
    assert "This run will" in site.hlq("run", "--dry-run")
    assert site.project.settings() == before and site.queue() == [] and site.tabs() == []
    assert f"{site.project.id}  Test project (150 tasks)" in site.hlq("run", HLQ_PROJECT="")


def test_predictions_wait_for_review_and_then_apply(new_site):
    site = new_site(write="predictions")
    assert site.finish().phase == "review"
    assert site.machine_annotations() == {}
    prediction = site.studio.get("/api/predictions/", project=site.project.id)[0]
    accepted = [{**prediction["result"][0], "origin": "prediction"}]
    site.annotator().submit(
        prediction["task"], None, result=accepted, parent_prediction=prediction["id"]
    )
    site.hlq("apply")
    site.check()
    assert prediction["task"] not in site.machine_annotations()


def test_a_budget_stops_the_run_with_what_can_be_proved(new_site):
    site = new_site(n=400, epsilon=0.01, budget=70)
    status = site.finish()
    assert status.phase == "budget" and status.human_labels < 80
    assert site.machine_annotations() == {} and site.queue() == []
    provable = float(status.notices["budget"].split("--epsilon ")[1].split(",")[0])
    assert 0.02 < provable < 0.3
    site.options["epsilon"] = provable
    assert site.step().phase == "finished"
    site.check()


def test_human_only_classes_get_no_machine_label(new_site):
    site = new_site(n=90, human_only="owl")
    site.finish()
    site.check()
    assert {a["result"][0]["value"]["choices"][0] for a in site.machine_annotations().values()} == {
        "cat",
        "dog",
    }


def test_an_early_export_is_partial_and_holds_no_guess(site, tmp_path):
    site.step()
    annotator = site.annotator()
    for _ in range(22):
        annotator.answer_next()
    assert "partial" in site.hlq("export", "--output", tmp_path / "early.csv")
    rows = list(csv.DictReader((tmp_path / "early.csv").read_text().splitlines()))
    assert {int(row["task_id"]) for row in rows if row["label"]} == set(annotator.answered)
    assert {row["source"] for row in rows} == {"human", "none"}
    assert json.loads((tmp_path / "early.certificate.json").read_text())["partial"]


def test_exports_load_exactly_and_csv_cells_stay_text(new_site, tmp_path):
    import datasets
    import pandas

    tasks, labels = blob_tasks(120, names=["=1+1", "plain"])
    for index, task in enumerate(tasks):
        task.update(text=f"@SUM(A{index})\nsecond line, é", label="theirs", depth=-3)
    site = new_site(choices_config("Text", "text", ["=1+1", "plain"]), tasks, labels)
    site.finish()
    for suffix, loader in {"csv": "csv", "jsonl": "json", "parquet": "parquet"}.items():
        path = tmp_path / f"labels.{suffix}"
        site.hlq("export", "--offline", "--output", path)
        frame = getattr(pandas, f"read_{loader}")(
            path, **({"lines": True} if loader == "json" else {})
        )
        loaded = getattr(datasets.Dataset, f"from_{loader}")(str(path), cache_dir=str(tmp_path))
        guard = "'" * (suffix == "csv")
        assert (
            list(frame["text"]) == list(loaded["text"]) == [guard + task["text"] for task in tasks]
        )
        assert set(frame["label"]) == {guard + "=1+1", "plain"}
        assert set(frame["data.label"]) == {"theirs"} and set(frame["depth"]) == {-3}
        assert frame["confidence"].notna().equals(frame["source"] == "auto")


def test_simulate_reads_a_labelled_project_and_changes_nothing(new_site):
    tasks, labels = blob_tasks(300)
    result = parse_form(CONFIG).questions.result
    imported = [
        {"data": task, "annotations": [{"result": result(label)}] * (index >= 20)}
        for index, (task, label) in enumerate(zip(tasks, labels, strict=True))
    ]
    site = new_site(tasks=imported, labels=labels)
    output = site.hlq("simulate", "--embeddings-field=vector", "--epsilon=0.2")
    assert "280 tasks in 3 classes" in output and "Left out 20 rows" in output
    assert site.queue() == [] and site.tabs() == []


def test_an_empty_project_waits_for_its_tasks(new_site):
    site = new_site(tasks=[], labels=[])
    assert site.step().phase == "empty"
    site.add(*blob_tasks(100))
    site.finish()
    site.check()


@pytest.mark.parametrize(
    ("variables", "fix"),
    [
        ({"LABEL_STUDIO_API_KEY": "0" * 40}, "personal access token"),
        ({"HLQ_PROJECT": "999999"}, "lists the projects"),
        ({"HLQ_CONTROL": "other"}, "It has: label (Choices)"),
        ({"HLQ_EMBEDDINGS_FIELD": "absent"}, "'absent' is missing"),
    ],
)
def test_the_doctor_names_the_fix(new_site, variables, fix):
    assert fix in new_site(n=6).hlq("doctor", exit_code=1, **variables).splitlines()[-1]


def test_the_doctor_names_manual_assignment(new_site):
    site = new_site(n=6)
    manual = {"assignment_settings": {"label_stream_task_distribution": "assigned_only"}}

    def as_enterprise(request):
        if request.path == f"{site.project.path}/":
            body = json.dumps(site.project.settings() | manual).encode()
            return 200, {"Content-Type": "application/json"}, body
        return None

    with watched(site, as_enterprise):
        assert "assigned to annotators by hand" in site.hlq("doctor", exit_code=1)


def test_the_doctor_passes_a_sound_set_up_and_explains_an_unreachable_server(new_site):
    site = new_site(n=6)
    pasted = f"{site.url}/projects/{site.project.id}/data?tab=1"
    output = site.hlq("doctor", LABEL_STUDIO_URL=pasted, HLQ_PROJECT="")
    assert output.count("ok  ") == 7 and "SSRF_PROTECTION_ENABLED=false" in output
    closed = f"http://127.0.0.1:{free_port()}"
    assert "container" in site.hlq("doctor", exit_code=1, LABEL_STUDIO_URL=closed)
