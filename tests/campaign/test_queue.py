from types import SimpleNamespace

import pytest

from hlq_ls_plugin.campaign.act import queue
from hlq_ls_plugin.studio.tasks import QUEUE_VERSION, Prediction, Task


@pytest.mark.parametrize(("others", "replaced"), [(0, 100), (1, queue.MAX_SINGLE_REMOVALS)])
def test_few_spares_are_replaced_where_each_takes_a_call(monkeypatch, others, replaced):
    predictions = (Prediction(1, QUEUE_VERSION, None, 0.6), Prediction(2, "theirs", "a", 0.9))
    tasks = {task: Task(task, predictions=predictions[: 1 + others]) for task in range(100)}
    changed = {}
    monkeypatch.setattr(queue, "_append", lambda _, added: changed.update(added))
    monkeypatch.setattr(queue, "dequeue", lambda _, ids: changed.update(removed=ids))
    cache, queued = SimpleNamespace(tasks=tasks), dict.fromkeys(tasks, 0.6)
    queue.top_up(cache, queued, [500], lambda n: list(range(1000, 1000 + n)), depth=50)
    assert changed[0.0] == [500]
    assert len(changed["removed"]) == len(changed[queue.SPARE_SCORE]) == replaced
