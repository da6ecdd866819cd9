"""What a run has learnt, used on new data and on the next project."""

import csv
import json

from tests.support.site import CONFIG, blob_tasks


def test_a_run_labels_a_file_and_teaches_the_next_project(new_site, tmp_path):
    first = new_site(n=60, epsilon=0.4)
    first.finish()
    tasks, labels = blob_tasks(60, seed=1)
    lines = ["New data", "Note;VECTOR", *(f"=1+{i};{t['vector']}" for i, t in enumerate(tasks))]
    (tmp_path / "new.csv").write_text("\n".join([*lines, "last;oops"]))
    (tmp_path / "new.json").write_text(json.dumps([{"data": {"id": "a", **t}} for t in tasks]))

    said = first.hlq("predict", tmp_path / "new.csv", "--output", tmp_path / "out.csv")
    *rows, last = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert "no certificate" in said and "1 of them" in said and rows[0]["Note"] == "'=1+0"
    assert [(row["label"], row["source"]) for row in rows] == [(x, "uncertified") for x in labels]
    assert (last["label"], last["problem"]) == ("", "its field 'vector' is not a list of numbers")
    first.hlq("predict", tmp_path / "new.json", "--output", tmp_path / "out.jsonl")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [(row["id"], row["label"]) for row in rows] == [("a", label) for label in labels]
    (tmp_path / "other.csv").write_text("text\nhello")
    said = first.hlq("predict", tmp_path / "other.csv", "--output", "x.csv", exit_code=1)
    assert "no column 'vector'" in said

    renamed = CONFIG.replace('name="label"', 'name="animal"')
    second = new_site(renamed, tasks, labels, epsilon=0.4, learn_from=first.project.id)
    before = first.tasks()
    second.step()
    assert first.tasks() == before
    assert len(second.labeler_state()["task_ids"]) == 60 + first.status.human_labels
    first.studio.sdk.projects.delete(first.project.id)
    second.connect(second.url)
    status = second.finish(answers_a_turn=3)
    second.check()
    assert status.human_labels < first.status.human_labels
    assert status.certificate["n"] == status.tasks == 60
