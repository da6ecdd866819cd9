"""Forms whose choices change after a run, and forms that are submitted empty."""

import json

import pytest

from hlq_ls_plugin.demo.projects import native_export
from tests.support.site import blob_tasks
from tests.support.variants import cases


def config(names, tag="Choices", attributes='choice="multiple"'):
    options = "".join(f'<Choice value="{name}"/>' for name in names)
    control = f'<{tag} name="c" toName="t" {attributes}>{options}</{tag}>'
    return f'<View><Text name="t" value="$text"/>{control}</View>'


CHANGES = {
    "a tag is added": (config("ab"), config("abc"), ['["a"]', '["b"]']),
    "a path is added": (
        config("ab", "Taxonomy", ""),
        config("abc", "Taxonomy", ""),
        ['[["a"]]', '[["b"]]'],
    ),
    "an unused class is replaced": (
        config("abx", attributes=""),
        config("abc", attributes=""),
        "ab",
    ),
    "several may be chosen": (config("ab", attributes=""), config("ab"), "ab"),
}


@pytest.mark.parametrize(
    "change", cases(CHANGES, ["a tag is added", "an unused class is replaced"])
)
def test_other_choices_are_another_question(new_site, change):
    before, after, names = CHANGES[change]
    site = new_site(before, *blob_tasks(100, names=list(names)), epsilon=0.35)
    older = site.finish().human_labels
    site.project.change_settings({"label_config": after})
    assert "no longer certified" in site.hlq("status")
    status = site.step()
    assert (status.certificate, site.machine_annotations()) == (None, {})
    assert "choices have changed" in status.warnings[0]
    if change == "several may be chosen":
        site.truth = {task: json.dumps([label]) for task, label in site.truth.items()}
    status = site.finish()
    site.check()
    assert (status.certificate["n"], status.certificate["excluded"]) == (100 - older, older)
    (outside,) = status.outside_promise.values()
    site.annotator().edit(site.tasks()[outside[0]]["annotations"][0], site.truth[outside[0]])
    site.connect(site.url)
    assert site.step().certificate["excluded"] == older - 1


def test_reordering_a_multiple_choice_changes_no_label(new_site):
    site = new_site(config("abc"), *blob_tasks(120, names=['["a", "b"]', '["b", "c"]']))
    before, machine = site.finish(), site.machine_annotations()
    site.project.change_settings({"label_config": config("cba")})
    assert (site.step().promise, site.machine_annotations()) == (before.promise, machine)


def test_an_empty_multiple_choice_is_the_answer_none_of_these(new_site, tmp_path):
    tasks, clusters = blob_tasks(200, names=["[]"] * 4 + ['["Toxic"]'])
    site = new_site(config(["Toxic", "Insult"]), tasks, clusters)
    status = site.finish()
    site.check()
    assert status.human_labels < 100 and "complete data set" in status.summary
    assert {row["c"] for row in native_export(site.project)} == {"", "Toxic"}
    site.hlq("export", "--output", tmp_path / "labels.jsonl")
    rows = map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines())
    assert {tuple(row["label"]) for row in rows} == {(), ("Toxic",)}
    site.hlq("undo", "--yes")
    site.check_undone()


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (config("ab", "Taxonomy", 'labeling="true"'), "c (Taxonomy) labels parts"),
        (config("ab", attributes='visibleWhen="region-selected"'), "c (Choices) is not always"),
        (config("ab").replace('Text name="t"', 'TimeSeries name="t"'), "TimeSeries"),
    ],
    ids=["spans", "conditional", "content"],
)
def test_the_doctor_the_dry_run_and_the_run_refuse_alike(new_site, form, cause):
    site = new_site(form, [], [])
    before = site.project.settings()
    for command in (["doctor"], ["run", "--dry-run"], ["run"]):
        assert cause in site.hlq(*command, exit_code=1)
    assert site.project.settings() == before
