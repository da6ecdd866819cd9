from hlq_ls_plugin.campaign.observe import loading
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from tests.support.site import blob_tasks


def test_people_start_on_a_sample_while_a_large_project_loads(new_site, monkeypatch):
    for name, value in {"MIN_TASKS": 100, "SAMPLE_TASKS": 50, "READ_AT_ONCE": 50}.items():
        monkeypatch.setattr(loading, name, value)
    monkeypatch.setattr(loading, "LEAST_PART", 30)
    monkeypatch.setattr(loading, "PART_SECONDS", 0)
    tasks, labels = blob_tasks(130)
    table = [dict(zip("abcdefgh", task["vector"], strict=True), text="") for task in tasks]
    site = new_site(tasks=table, labels=labels, epsilon=0.3, table_fields="a,b,c,d,e,f,g,h")
    status, queue = site.step(), site.queue()
    assert (status.phase, status.tasks, status.promise) == ("labelling", 130, "")
    assert len(TaskCache(site.project, site.store, None).tasks) == 50 and not site.labeler_state()
    assert status.notices["loading"].startswith("About 50 tasks are read")
    assert min(queue) < site.ids[20] and max(queue) > site.ids[110]

    annotator = site.annotator()
    for _ in range(6):
        annotator.answer_next()
    assert annotator.answered == queue[:6] and site.step().human_labels == 6
    site.delete([task for task in queue[6:] if task not in annotator.answered][-2:])
    site.connect(site.url)
    assert site.finish(annotator).tasks == 128
    site.check()
    assert not set(site.drawn()) & set(queue[:6])
