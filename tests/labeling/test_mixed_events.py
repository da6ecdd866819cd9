"""Runs through random mixes of every event in docs/promise.md."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.labeling import with_classes
from hlq_ls_plugin.labeling.audit.ledger import Ledger
from tests.support.data import blobs, recomputed_bound, stored

pytestmark = pytest.mark.usefixtures("coarse_plans")

TASKS = 400


class Project:
    """A labeler and a simulated team. Each method in EVENTS is one thing that can happen."""

    def __init__(self, seed, noise, **settings):
        self.rng = np.random.default_rng(seed)
        self.X, clean = blobs(TASKS, classes=2, dimensions=2, spread=0.2, seed=seed)
        self.first = clean ^ (self.rng.random(TASKS) < noise)
        self.second = self.first ^ (self.rng.random(TASKS) < 0.05)
        self.settings = {"epsilon": 0.2, "seed": seed, **settings}
        self.classes, self.n = ["a", "b"], 300
        self.labeler = Labeler(self.X[: self.n], self.classes, **self.settings)
        self.told, self.told_again = {}, {}  # row: a class index, or a method's name
        self.excluded, self.accepted = set(), set()

    def resumed(self, classes=None):
        return Labeler(self.X[: self.n], classes, **self.settings, state=stored(self.labeler))

    def replay(self, labeler):
        for told, tell in ((self.told, labeler.tell), (self.told_again, labeler.tell_again)):
            rows = [row for row in told if not isinstance(told[row], str)]
            tell(rows, [self.classes[told[row]] for row in rows])
        for mark in ("skip", "forget", "remove"):
            getattr(labeler, mark)([row for row in self.told if self.told[row] == mark])
        labeler.exclude(sorted(self.excluded))

    def tell(self, rows, codes, **how):
        self.labeler.tell(rows, [self.classes[code] for code in codes], **how)
        self.told |= dict(zip(rows.tolist(), codes.tolist(), strict=True))
        self.accepted -= set(rows.tolist())

    def mark(self, rows, mark):
        getattr(self.labeler, mark)(rows)
        self.told |= dict.fromkeys(rows.tolist(), mark)
        self.accepted -= set(rows.tolist())
        self.excluded -= set(rows.tolist() if mark == "forget" else ())

    def some(self, among, most=12):
        rows = np.flatnonzero(among) if among.dtype == bool else among
        return self.rng.permutation(rows)[: self.rng.integers(1, most)]

    def unlabelled(self):
        return np.array([self.told.get(row, "forget") == "forget" for row in range(self.n)])

    def answer(self):
        self.tell(rows := self.labeler.ask(), self.first[rows], by=rows % 3)

    def answer_some(self):
        rows = self.some(np.append(self.labeler.ask(at_least=20), self.labeler.spare(5)))
        self.tell(rows, self.first[rows])

    def answer_again(self):
        rows = np.union1d(self.labeler.ask_again(), self.some(self.labeler.result().by_human, 3))
        self.labeler.tell_again(rows, [self.classes[code] for code in self.second[rows]])
        self.told_again |= dict(zip(rows.tolist(), self.second[rows].tolist(), strict=True))

    def finish(self):
        while not self.labeler.done:
            self.answer()
            self.answer_again()

    def answer_out_of_turn(self):
        self.tell(rows := self.some(self.unlabelled()), self.first[rows])

    def import_wrong_labels_and_delete_them(self):
        idle = np.setdiff1d(np.flatnonzero(self.unlabelled()), self.labeler.pending())
        self.tell(rows := self.some(idle, 60), 1 - self.first[rows], blind=False)
        self.labeler.result()
        self.mark(rows, "forget")

    def skip(self):
        self.mark(self.some(self.labeler.ask(), 3), "skip")

    def tie(self):
        rows = self.some(self.labeler.ask(), 3)
        self.tell(np.tile(rows, 2), np.repeat([0, 1], len(rows)))
        self.mark(rows, "skip")

    def correct(self):
        self.tell(rows := self.some(self.labeler.result().by_human, 3), 1 - self.first[rows])

    def delete_answers(self):
        self.mark(self.some(self.labeler.result().by_human, 4), "forget")

    def delete_machine_labels(self):
        self.mark(self.some(self.labeler.result().by_machine), "skip")

    def accept_machine_labels(self):
        result = self.labeler.result()
        rows = self.some(result.by_machine, 200)
        codes = np.array([self.classes.index(label) for label in result.labels[rows]], int)
        self.tell(rows, codes, blind=False)
        self.accepted |= set(rows.tolist())

    def correct_machine_labels(self):
        rows = self.some(self.labeler.result().by_machine, 100)
        self.tell(rows, self.first[rows], blind=False)

    def add_tasks(self):
        self.n = min(self.n + 50, TASKS)
        self.labeler = self.resumed(self.classes[::-1])

    def delete_tasks(self):
        self.mark(self.some(np.arange(self.n), 30), "remove")

    def lower_epsilon(self):
        self.settings["epsilon"] = round(0.9 * self.settings["epsilon"], 3)
        self.labeler = self.resumed()

    def switch_promise(self):
        if self.settings.get("strategy") != "paper":
            self.settings["second_opinions"] = not self.settings.get("second_opinions")
            self.labeler = self.resumed()

    def switch_recall(self):
        if self.settings.get("strategy") != "paper":
            self.settings["recall"] = {} if self.settings.get("recall") else {self.classes[1]: 0.6}
            self.labeler = self.resumed()

    def rename_classes(self):
        state = with_classes(stored(self.labeler), [f"{name}'" for name in self.labeler.classes])
        self.classes = [f"{name}'" for name in self.classes]
        self.settings["recall"] = {f"{k}'": v for k, v in self.settings.get("recall", {}).items()}
        self.labeler = Labeler(self.X[: self.n], self.classes, **self.settings, state=state)

    def add_class(self):
        """People's labels stay in the project, so they are told again and excluded."""
        answered = np.flatnonzero(self.labeler.result().by_human)
        self.classes = [*self.classes, f"class {len(self.classes)}"]
        self.labeler.add_classes(self.classes)
        self.excluded |= set(answered.tolist())
        self.replay(self.labeler)


EVENTS = [
    *("answer", "answer_some", "answer_again", "finish", "answer_out_of_turn", "skip", "tie"),
    *("import_wrong_labels_and_delete_them", "correct", "delete_answers", "delete_machine_labels"),
    *("accept_machine_labels", "correct_machine_labels", "add_tasks", "delete_tasks"),
    *("lower_epsilon", "switch_promise", "switch_recall", "rename_classes", "add_class"),
]


def check(project):
    labeler = project.labeler
    result = labeler.result()
    has_label = np.array([label is not None for label in result.labels])
    assert (has_label == result.by_human | result.by_machine).all()
    assert not has_label[labeler.pending()].any()
    if certificate := result.certificate:
        outside = certificate.excluded + certificate.accepted_earlier
        assert certificate.n == has_label.sum() - outside
        assert certificate.excluded == result.by_human[sorted(project.excluded)].sum()
        assert certificate.max_errors <= certificate.epsilon * certificate.n + 1e-9
        assert f"of the {certificate.n} labels" in str(certificate) and not labeler.withdrawal
        if certificate.strategy == "adaptive":
            assert recomputed_bound(certificate) == certificate.max_errors
        assert [bound.label for bound in certificate.recall] == list(labeler.promise.recall)
        for index, bound in enumerate(certificate.recall):
            assert recomputed_bound(certificate, index) == bound.max_missed
            assert bound.bound >= bound.target
    else:
        assert not result.by_machine.any() and not labeler.is_proved
    if labeler.is_proved:
        assert not (project.unlabelled() & ~has_label).any()
    twin = project.resumed()
    project.replay(twin)
    np.testing.assert_equal(twin.state(), labeler.state())
    assert twin.result().labels.tolist() == result.labels.tolist()
    assert twin.result().certificate == certificate
    assert twin.pending().tolist() == labeler.pending().tolist()


def mixed_run(seed, strategy, events):
    project = Project(seed, noise=0.03, strategy=strategy, epsilon=0.3)
    for event in [*events, "finish"]:
        getattr(project, event)()
        check(project)
    assert project.labeler.is_proved


def mixes(examples):
    events = st.lists(st.sampled_from([*EVENTS, "finish", "finish"]), min_size=8, max_size=16)
    seeded = settings(derandomize=True, max_examples=examples, deadline=None, database=None)
    strategies = st.sampled_from(["adaptive", "adaptive", "paper"])
    return seeded(given(st.integers(0, 1000), strategies, events)(mixed_run))


def test_a_few_mixes_count_only_existing_labels_and_resume_alike():
    mixes(4)()


@pytest.mark.slow
def test_many_mixes_count_only_existing_labels_and_resume_alike():
    mixes(60)()


def is_broken(seed):
    """Whether a run with hidden errors just above epsilon ends with more than its bound."""
    project = Project(seed, noise=0.26)
    events = project.rng.choice([e for e in EVENTS if e != "switch_promise"], 6)
    for event in [*["answer"] * 5, *events[:3], "finish", *events[3:], "finish"]:
        getattr(project, event)()
    result = project.labeler.result()
    guessed = result.by_machine.copy()
    if not result.certificate.accepted_earlier:
        guessed[sorted(project.accepted - project.excluded)] = True
    truth = np.array(project.classes)[project.first[: project.n]]
    return (result.labels != truth)[guessed].sum() > result.certificate.max_errors


@pytest.mark.slow
def test_the_promise_holds_through_mixed_events():
    assert sum(map(is_broken, range(100))) <= binom.ppf(0.99, 100, 0.05)


@pytest.mark.slow
def test_the_count_notices_a_bound_loosened_twofold(monkeypatch):
    true_bound = Ledger.max_errors
    halved = lambda *terms: (bound := true_bound(*terms)) and bound // 2  # noqa: E731
    monkeypatch.setattr(Ledger, "max_errors", halved)
    assert sum(map(is_broken, range(30))) > binom.ppf(0.99, 30, 0.05)
