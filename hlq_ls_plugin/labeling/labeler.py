"""The dialogue with people: ask, tell, and take the result."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import checks, notices, saved
from hlq_ls_plugin.labeling.advice.advisers import ADVISER, Advice
from hlq_ls_plugin.labeling.advice.calls import worth_advice
from hlq_ls_plugin.labeling.advice.earlier import EarlierLabels
from hlq_ls_plugin.labeling.advice.standings import AdviserStanding, standings
from hlq_ls_plugin.labeling.advice.student import Student
from hlq_ls_plugin.labeling.advice.weighing import Weigher
from hlq_ls_plugin.labeling.audit.answers import NOBODY, OPEN, REMOVED, UNRESOLVED, Answers
from hlq_ls_plugin.labeling.audit.certificate import Draws, certificate
from hlq_ls_plugin.labeling.audit.machine_labels import MachineLabels
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.choices import Choices
from hlq_ls_plugin.labeling.classes import codes_of, is_label, labels_of, names_of
from hlq_ls_plugin.labeling.estimates import Estimates, estimates
from hlq_ls_plugin.labeling.forecast import Forecast, forecast
from hlq_ls_plugin.labeling.learning.features import TaskFeatures
from hlq_ls_plugin.labeling.learning.geometry import normalised
from hlq_ls_plugin.labeling.learning.learner import Learner
from hlq_ls_plugin.labeling.learning.misses import MissEstimator
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.learning.stand_ins import stand_in_vectors
from hlq_ls_plugin.labeling.method import STRATEGIES, check_method, check_use_of_advice
from hlq_ls_plugin.labeling.missed import Missed
from hlq_ls_plugin.labeling.notices import Notice
from hlq_ls_plugin.labeling.parts import Parts
from hlq_ls_plugin.labeling.result import Result
from hlq_ls_plugin.labeling.strategies.kept_advice import KeptAdvice
from hlq_ls_plugin.labeling.strategies.strategy import Job, Strategy
from hlq_ls_plugin.trees import RULES, Tree


class Labeler:
    """Chooses the rows that people must label, and labels the rest.

    With probability at least 1 - delta, at most epsilon of the final labels differ from those
    that people would have given. This holds for any data: poor embeddings cost more human
    labels, never more errors.

    Only `ask`, `ask_again`, `spare` and `done` choose questions. Telling the same thing twice
    changes nothing.

    Args:
        X: One embedding for each task. It may be None if there is advice.
        classes: The possible labels. None learns them from the answers.
        epsilon: The share of final labels that may be wrong.
        delta: The probability that the promise fails.
        strategy: "adaptive", "paper" (Algorithm 1 as printed) or "paper-halving" (the same,
            on levels whose diameters halve).
        tree: "kmeans", "rp", "kd", "dyadic", "mixture" or "resilient".
        seed: The same seed and answers give the same questions.
        texts: Each task's text, if it has one. Its words save human labels.
        budget: The human labels that you mean to stop at. If they will not be enough, the
            adaptive strategy spends them on proving the tightest bound that it can.
        second_opinions: A label is wrong only if a second person disagrees with it too. This
            saves most of the cost of a team's slips. See `ask_again`.
        recall: For each class named, the share of its tasks that must end with its label.
            That is proved together with the error bound, and costs more the rarer the class.
        parts: How to take a label apart, if it holds several answers. Each is then learnt on its
            own, and `recall` may name a (question, option) pair. With no `classes`, frozensets
            are taken as sets of tags without this, and `recall` may name a tag.
        advice: A model's label for each task, or None where it has none; or such lists by the
            models' names. It counts for as much as it has earned. See `advise`.
        advice_scores: How sure the model is of each label, on any scale on which higher is surer;
            or such lists by the same names.
        keep_advice: Every machine label is the one adviser's, and tasks that it has no label for
            go to people. Only its chance of being wrong is learnt.
        state: What `state()` returned earlier, to carry on from there. X may have grown at the
            end, the classes may be in any order, and epsilon, second_opinions and recall may
            differ. Other classes have the effect of `add_classes`.
    """

    def __init__(
        self,
        X: ArrayLike | None,
        classes: Sequence[Any] | None = None,
        *,
        epsilon: float = 0.05,
        delta: float = 0.05,
        strategy: str = "adaptive",
        tree: str = "kmeans",
        seed: int = 0,
        texts: Sequence[str] | None = None,
        budget: int | None = None,
        second_opinions: bool = False,
        recall: Mapping[Any, float] | None = None,
        parts: Parts | None = None,
        advice: Any = None,
        advice_scores: Any = None,
        keep_advice: bool = False,
        state: State | None = None,
    ) -> None:
        self.promise = Promise(epsilon, delta, second_opinions, {} if recall is None else recall)
        check_method(strategy, tree, seed, second_opinions, recall)
        self._has_content = X is not None or texts is not None
        check_use_of_advice(strategy, keep_advice, X is not None, recall)
        vectors = None if X is None else checks.checked_vectors(X)
        advice = checks.checked_advice(advice, advice_scores)
        n = checks.checked_size(vectors, advice)
        given = None if classes is None else checks.checked_classes(classes)
        texts = None if texts is None else checks.checked_texts(texts, n)
        self._name, self._budget, self._seed = strategy, budget, int(seed)
        self._learns_classes = are_free = classes is None
        self.classes = given or []
        if state:
            state = saved.checked_state(state, strategy, self.promise.delta, n)
            are_free &= bool(state.get("choices_are_free", True))
            state, self.classes = saved.resumed(state, given)
        self._choices = Choices(self.classes, are_free, parts, self.promise.recall)
        leaf_size = int(np.clip(n // 1000, 8, 128))
        points = normalised(stand_in_vectors(texts, n) if vectors is None else vectors)
        self.tree = Tree(points, RULES[tree], leaf_size, self._seed)
        self.features = TaskFeatures(self.tree, texts, self.classes)
        self._advice = Advice(n, self.classes, are_free, bool(keep_advice))
        self._earlier = EarlierLabels(n, self.classes)
        self._load(state or {})
        for name, (labels, scores) in advice.items():
            rows = np.flatnonzero(list(map(is_label, labels)))
            self.advise(rows, [labels[row] for row in rows], scores[rows], name)

    # Asking

    @property
    def done(self) -> bool:
        """Whether every row has a human label, has a certified one, or is unresolved."""
        return len(self.ask()) == 0  # planning a round can complete the proof

    def ask(self, at_least: int = 1) -> Ints:
        """The rows that wait for a person, most useful first. Empty once done.

        Rows stay in the list until they are told. With several annotators, `at_least` plans
        further rounds early, where that makes sense, so that nobody waits for a slow answer.
        """
        self._reviewed().ask(max(at_least, 1))
        self._needs_review = True
        return self.pending()

    def spare(self, n: int) -> Ints:
        """Up to `n` other rows that are worth answering while those of `ask` are awaited."""
        if self.is_proved or n <= 0:
            return np.empty(0, np.intp)
        rows = self._strategy.spare(n)
        self._answers.first.asked[rows] = True
        return rows

    def ask_again(self) -> Ints:
        """Answered rows that a second person should label, without seeing the first answer.

        Empty without `second_opinions`. The run never waits for these, but costs more without.
        """
        if self.promise.second_opinions and not self.is_proved:
            self._strategy.ask_again()
        return self.pending_again()

    def worth_advice(self, adviser: str, n: int) -> Ints:
        """Up to `n` rows, most useful first, on which this adviser's answer could save labels.

        A row is given until `advise` has had it. More rows can follow after more answers.
        """
        known = self._advice.adviser(adviser)
        if self.is_proved or n <= 0 or self._name != "adaptive":
            return np.empty(0, np.intp)
        return worth_advice(self._job, self._predictor, self._strategy, known)[:n]

    # Telling

    def tell(
        self, rows: ArrayLike, answers: Iterable[Any], *, by: Any = None, blind: Any = True
    ) -> None:
        """Record people's labels for any rows, asked for or not, in any order.

        Telling a row again corrects it. An answer of None is a skip. If anything is wrong
        with the call, nothing is recorded.

        Args:
            by: The annotator's integer id, or one for each row.
            blind: False, for all rows or for each, if the annotator saw a suggested label.
        """
        told = self._checked(rows, answers, by, blind)
        self._answers.record(*told)

    def tell_again(
        self, rows: ArrayLike, answers: Iterable[Any], *, by: Any = None, blind: Any = True
    ) -> None:
        """Record a second person's labels, as `tell` does the first's."""
        told = self._checked(rows, answers, by, blind)
        self._answers.record_second(*told)

    def skip(self, rows: ArrayLike) -> None:
        """People cannot settle these rows. They get no label, and audits count them as errors."""
        self._answers.record(*self._marks(rows, UNRESOLVED))

    def forget(self, rows: ArrayLike) -> None:
        """The answers to these rows were taken back, so the rows are open again."""
        self._answers.record(*self._marks(rows, OPEN))

    def forget_again(self, rows: ArrayLike) -> None:
        """The second answers to these rows were taken back."""
        self._answers.record_second(*self._marks(rows, OPEN))

    def remove(self, rows: ArrayLike) -> None:
        """These rows have left the project. They get no label and earn no allowance."""
        self._answers.record(*self._marks(rows, REMOVED))

    def exclude(self, rows: ArrayLike) -> None:
        """These rows keep their human labels, but those were given under older classes.

        They lie outside the certificate until `forget` and a new answer.
        """
        self._answers.exclude(checks.checked_rows(rows, len(self._answers)))
        self._needs_review = True

    def add_classes(self, labels: Iterable[Any]) -> None:
        """Offer people more labels. Those that are already known are ignored.

        That makes a new question: the audit starts again, and answered rows are asked again.
        """
        if new := self._choices.new(labels):
            state = saved.for_new_question(self.state(), self.classes + new)
            self.classes += new
            self._earlier.reconsider()
            self._load(state)

    def advise(
        self, rows: ArrayLike, labels: Iterable[Any], scores: Any = None, adviser: str = ADVISER
    ) -> None:
        """Record a model's labels for some rows, in place of any that it gave before.

        None, or a label that is not a class, is no advice. Advice only steers the guesses of
        later rounds. It is not part of `state`.
        """
        indices = checks.checked_rows(rows, len(self._answers))
        known = self._advice.adviser(adviser)
        given = checks.checked_answers(labels, rows, "labels")
        values = checks.checked_scores(scores, len(indices))
        new = self._choices.new_from_outside(given)
        if self._advice.is_kept:  # else a label waits until a person has given it
            self.classes += new
        self._advice.put(known, indices, given, values)

    def teach(self, rows: ArrayLike, labels: Iterable[Any]) -> None:
        """These rows are not tasks of this job, but have human labels from an earlier one.

        They count as removed. Their labels teach the learner and prove nothing, and those that are
        not classes are ignored. The labels are not part of `state`.
        """
        indices = checks.checked_rows(rows, len(self._answers))
        given = checks.checked_answers(labels, rows, "labels")
        if len(answered := indices[self._answers.labelled[indices]]):
            raise InputError(f"Row {answered[0]} has an answer in this job. Remove it first.")
        self.classes += self._choices.new_from_outside(given)
        self.remove(indices)
        self._earlier.put(indices, given)

    def add_vectors(self, X: ArrayLike) -> None:
        """Give the learner a second embedding of the same rows, at any point of a run.

        It counts as far as it helps to predict the answers. The audit carries on. Like the first
        X it is not part of `state()`, so add it again after resuming.
        """
        vectors, rows = checks.checked_vectors(X), len(self._answers)
        if len(vectors) != rows:
            raise InputError(f"X must have one vector for each of {rows} rows, not {len(vectors)}.")
        state = self.state()
        self.features.add(vectors)
        self._load(state)

    # Reading

    @property
    def is_proved(self) -> bool:
        """Whether a certificate covers every open row, so that no more answers are needed."""
        self._reviewed()
        return self._machine.covers_all

    @property
    def withdrawal(self) -> str | None:
        """Why the machine labels were withdrawn, until a new certificate is issued."""
        self._reviewed()
        return self._machine.withdrawal or None

    def pending(self) -> Ints:
        """The rows that were asked for and are still unanswered, most useful first."""
        return self._reviewed().pending()

    def pending_again(self) -> Ints:
        """The rows that `ask_again` gave and that still lack a second answer."""
        is_wanted = self.promise.second_opinions and not self.is_proved
        return np.flatnonzero(self._answers.awaits_second & is_wanted)

    def result(self) -> Result:
        """The labels so far. Before the end, it holds no guess that is not certified."""
        strategy, answers, machine = self._reviewed(), self._answers, self._machine
        by_machine, proved = machine.standing, None
        if machine.has_certificate:
            excluded = int((answers.excluded & answers.labelled).sum())
            proved = certificate(self._name, self.promise, strategy.proof(), machine, excluded)
        confidence = np.full(len(answers), np.nan)
        if by_machine.any():
            confidence[by_machine] = strategy.confidence()[by_machine]
        labels = labels_of(self._final_codes(), self.classes)
        unresolved = answers.first.current == UNRESOLVED
        return Result(
            labels, answers.labelled, by_machine, unresolved, confidence, proved, self._missed()
        )

    def forecast(self, epsilon: float | None = None, second_opinions: bool | None = None) -> int:
        """The middle of `forecast_range`."""
        return self.forecast_range(epsilon, second_opinions).middle

    def forecast_range(
        self, epsilon: float | None = None, second_opinions: bool | None = None
    ) -> Forecast:
        """An estimate of the answers that the whole run needs, those given included.

        Pass either argument to see what another promise would cost from here.
        """
        own, given = self.promise, self._answers.count
        promise = replace(
            own,
            epsilon=own.epsilon if epsilon is None else epsilon,
            second_opinions=own.second_opinions if second_opinions is None else second_opinions,
        )
        if self.is_proved and promise.epsilon >= own.epsilon and promise.people >= own.people:
            return Forecast(given, given, given)
        return forecast(self._job, self._predictor, self._strategy, promise)

    def guesses(self) -> tuple[NDArray[Any], Floats]:
        """Each row's guess, and its margin over the runner-up: near 0 is a toss-up.

        They are not certified, and an annotator who sees one no longer answers blind.
        """
        scores = self._predictor.scores()
        return labels_of(scores.guess, self.classes), scores.margin.copy()

    def provable_error(self) -> int:
        """The bound on wrong labels that would hold if every open row got a machine label now."""
        return (
            self._strategy.proof().max_errors
            if self.is_proved
            else self._strategy.provable_errors()
        )

    def draws(self) -> Draws:
        """The rows that the audit drew at random, with the guess that each was to test."""
        return self._reviewed().draws()

    def estimates(self) -> Estimates:
        """What the answers suggest about the labels. None of it is promised."""
        return estimates(self._job, self._predictor, self.draws(), self._missed())

    def advisers(self) -> list[AdviserStanding]:
        """How good each adviser seems to be, and where it goes wrong. None of it is promised."""
        return standings(self._job, self._predictor)

    def notices(self) -> list[Notice]:
        """What the team's lead should know now."""
        strategy = self._reviewed()
        return notices.current(self._job, self._predictor, strategy, self.forecast, self._missed)

    def state(self) -> dict[str, NDArray[Any]]:
        """Plain arrays, fit for `numpy.savez`, from which a new labeler can carry on."""
        strategy = self._reviewed()  # first, since its guesses can add classes
        values: dict[str, Any] = {
            "format": saved.FORMAT,
            "strategy": self._name,
            "delta": self.promise.delta,
            "classes": names_of(self.classes),
            "class_count": len(self.classes),
            "choices_are_free": self._choices.are_free,
        }
        for part in (strategy, self._answers, self._machine, self._predictor):
            values |= part.state()
        return {key: np.array(value) for key, value in values.items()}

    def _load(self, state: State) -> None:
        self._answers = Answers(len(self.tree.order), state)
        self._machine = MachineLabels(self._answers, state)
        self._combinations = self._choices.combinations()
        self._job = Job(
            self.tree,
            self.classes,
            self._answers,
            self._machine,
            self.promise,
            self._budget,
            self._seed,
            self._combinations,
            self._choices.promised_options(),
        )
        student = Student(self.features) if self._has_content else None
        self._predictor = Predictor(
            self._answers,
            self.classes,
            self.promise.second_opinions,
            self._new_learner,
            Weigher(self._advice, self._answers, self._combinations, student),
            self._earlier,
            state,
        )
        misses = MissEstimator(
            self._predictor,
            self.features.points,
            lambda: self.features.words,
            self.promise,
            self._combinations,
            self._choices.are_free,
        )
        strategy = KeptAdvice if self._advice.is_kept else STRATEGIES[self._name]
        self._strategy: Strategy = strategy(self._job, self._predictor, misses, state)
        self._needs_review = True

    def _new_learner(self) -> Learner:
        combinations = self._combinations if self._choices.may_have_parts else None
        return self.features.learner(combinations, bool(self._job.promised_options))

    def _final_codes(self) -> Ints:
        machine = self._machine
        return np.where(machine.standing, machine.label, self._predictor.human_labels())

    def _missed(self) -> dict[Any, Missed]:
        strategy = self._reviewed()
        return strategy.missed(self._final_codes()) if self._machine.has_certificate else {}

    def _reviewed(self) -> Strategy:
        """The strategy, once it has taken in the answers. Changes in a row are judged together."""
        if self._needs_review:
            self._strategy.review()
            self._predictor.settle_differences()
            self._needs_review = False
        return self._strategy

    def _checked(
        self, rows: ArrayLike, answers: Iterable[Any], by: Any, blind: Any
    ) -> tuple[Ints, Ints, Ints, Mask]:
        """The arguments of `tell` as arrays. Only once all are valid does it learn new classes."""
        indices = checks.checked_rows(rows, len(self._answers))
        labels = checks.checked_answers(answers, rows)
        people = checks.checked_annotators(by, len(indices))
        are_blind = checks.checked_for_each_row("blind", blind, "b", len(indices))
        given = (label for label in labels if label is not None)
        new = self._choices.new(given) if self._learns_classes else []
        self._choices.check(new)
        codes = codes_of(labels, self.classes + new)
        if self._choices.are_free:  # people could have given these labels all along
            self.classes += new
        else:
            self.add_classes(new)
        self._needs_review = True
        return indices, codes, people, are_blind

    def _marks(self, rows: ArrayLike, code: int) -> tuple[Ints, Ints, Ints, Mask]:
        indices = checks.checked_rows(rows, len(self._answers))
        self._needs_review, count = True, len(indices)
        return indices, np.full(count, code), np.full(count, NOBODY), np.ones(count, bool)
