"""The dialogue with people: ask, tell, and take the result."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import checks
from hlq_ls_plugin.labeling.adaptive import Adaptive
from hlq_ls_plugin.labeling.answers import OPEN, REMOVED, UNRESOLVED, Answers
from hlq_ls_plugin.labeling.geometry import normalised
from hlq_ls_plugin.labeling.paper import Paper
from hlq_ls_plugin.labeling.promise import Certificate, Promise
from hlq_ls_plugin.labeling.strategy import Job, Proof, Strategy
from hlq_ls_plugin.trees import RULES, Tree

STRATEGIES: dict[str, Callable[[Job, State], Strategy]] = {
    "adaptive": Adaptive,
    "paper": Paper,
    "paper-halving": partial(Paper, halve_diameters=True),
}


def check_method(strategy: str, tree: str, seed: int) -> None:
    for kind, name, known in (("strategy", strategy, STRATEGIES), ("tree", tree, RULES)):
        if name not in known:
            raise InputError(f"Unknown {kind} {name!r}. Choose one of: {', '.join(known)}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.")


@dataclass(frozen=True)
class Result:
    """One entry for each row. `labels` has None where there is no human or certified label."""

    labels: NDArray[Any]
    by_human: Mask
    by_machine: Mask
    unresolved: Mask
    confidence: Floats  # an estimate, for machine labels only; NaN elsewhere
    certificate: Certificate | None  # None until there is something to certify


class Labeler:
    """Chooses the rows that people must label, and labels the rest.

    With probability at least 1 - delta, at most epsilon * len(X) of the final labels differ
    from those that people would have given. This holds for any data: poor embeddings cost
    more human labels, never more errors.

    Args:
        X: One embedding for each task.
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
        state: What `state()` returned earlier, to carry on from there. X and classes may
            have grown at the end since, and epsilon may differ.
    """

    def __init__(
        self,
        X: ArrayLike,
        classes: Sequence[Any] | None = None,
        *,
        epsilon: float = 0.05,
        delta: float = 0.05,
        strategy: str = "adaptive",
        tree: str = "kmeans",
        seed: int = 0,
        texts: Sequence[str] | None = None,
        budget: int | None = None,
        state: State | None = None,
    ) -> None:
        promise = Promise(epsilon, delta)
        check_method(strategy, tree, seed)
        vectors = checks.checked_vectors(X)
        n = len(vectors)
        self._fixed_classes = classes is not None
        self.classes = [] if classes is None else checks.checked_classes(classes)
        texts = None if texts is None else checks.checked_texts(texts, n)
        self._name = strategy
        self._answers = Answers(n, self._checked_state(state or {}, n, promise))
        leaf_size = int(np.clip(n // 1000, 8, 128))
        clusters = Tree(normalised(vectors), RULES[tree], leaf_size, int(seed))
        self.job = Job(clusters, texts, self.classes, self._answers, promise, budget, int(seed))
        self.strategy = STRATEGIES[strategy](self.job, state or {})

    @property
    def done(self) -> bool:
        """Whether every row has a human label, has a certified one, or is unresolved."""
        return len(self.ask()) == 0  # planning a round can complete the proof

    def ask(self, at_least: int = 1) -> Ints:
        """The rows that wait for a person, most useful first. Empty once done.

        Rows stay in the list until they are told. With several annotators, `at_least` plans
        further rounds early, where that makes sense, so that nobody waits for a slow answer.
        """
        return self.strategy.ask(at_least)

    def tell(self, rows: ArrayLike, answers: Iterable[Any]) -> None:
        """Record people's labels for any rows, asked for or not, in any order.

        Telling a row again corrects it. An answer of None is a skip. If anything is wrong
        with the call, nothing is recorded.
        """
        indices = checks.checked_rows(rows, len(self._answers.current))
        labels = [answers] if np.ndim(rows) == 0 else list(answers)
        if len(labels) != len(indices):
            raise InputError(f"Got {len(labels)} answers for {len(indices)} rows.")
        if not self._fixed_classes:
            self.add_classes(label for label in labels if label is not None)
        codes = {None: UNRESOLVED} | {label: code for code, label in enumerate(self.classes)}
        for label in labels:
            if not isinstance(label, Hashable) or label not in codes:
                known = ", ".join(map(repr, self.classes[:20]))
                raise InputError(f"Unknown label {label!r}. The classes are: {known}.")
        self._answers.record(indices, np.array([codes[label] for label in labels], np.int32))

    def skip(self, rows: ArrayLike) -> None:
        """People cannot settle these rows. They get no label, and audits count them as errors."""
        self._mark(rows, UNRESOLVED)

    def forget(self, rows: ArrayLike) -> None:
        """The answers to these rows were taken back, so the rows are open again."""
        self._mark(rows, OPEN)

    def remove(self, rows: ArrayLike) -> None:
        """These rows have left the project. They get no label and earn no allowance."""
        self._mark(rows, REMOVED)

    def add_classes(self, labels: Iterable[Any]) -> None:
        """Allow more labels. Those that are already known are ignored."""
        known = set(self.classes)
        if new := [label for label in dict.fromkeys(labels) if label not in known]:
            self.classes += checks.checked_classes(new)

    def forecast(self, epsilon: float | None = None) -> int:
        """An estimate of the human labels that the whole run needs, those given included."""
        promise = self.job.promise
        given = int(self._answers.labelled.sum())
        if self.strategy.review() and (epsilon or promise.epsilon) >= promise.epsilon:
            return given
        left = self.strategy.forecast(Promise(epsilon or promise.epsilon, promise.delta))
        return given + round(min(left, self._answers.open.sum()))

    def result(self) -> Result:
        """The labels so far. Before the end, it holds no guess that is not certified."""
        self.strategy.review()
        proof, by_human = self.strategy.proof(), self._answers.labelled
        codes = np.where(by_human, self._answers.current, proof.label if proof else OPEN)
        by_machine = (codes >= 0) & ~by_human
        certificate = self._certificate(proof) if proof else None
        confidence = np.full(len(codes), np.nan)
        if by_machine.any():
            confidence[by_machine] = self.strategy.confidence()[by_machine]
        unresolved = self._answers.current == UNRESOLVED
        return Result(
            self._values(codes), by_human, by_machine, unresolved, confidence, certificate
        )

    def state(self) -> dict[str, NDArray[Any]]:
        """Plain arrays, fit for `numpy.savez`, from which a new labeler can carry on."""
        run = {
            "strategy": self._name,
            "delta": self.job.promise.delta,
            "class_count": len(self.classes),
        }
        parts = {**run, **self._answers.state(), **self.strategy.state()}
        return {key: np.array(value) for key, value in parts.items()}

    def _certificate(self, proof: Proof) -> Certificate:
        promise, n = self.job.promise, self._answers.tasks
        return Certificate(
            strategy=self._name,
            epsilon=promise.epsilon,
            delta=promise.delta,
            n=n,
            allowance=promise.allowance(n),
            max_errors=proof.max_errors,
            human_labels=int(self._answers.labelled.sum()),
            machine_labels=int((proof.label >= 0).sum()),
            evidence=proof.evidence,
        )

    def _checked_state(self, state: State, n: int, promise: Promise) -> State:
        if not state:
            return state
        if str(state["strategy"]) != self._name or float(state["delta"]) != promise.delta:
            raise InputError(
                f"This run began with strategy {state['strategy']} and delta {state['delta']}. "
                "Its proof needs both to stay the same."
            )
        if len(state["current"]) > n or int(state["class_count"]) > len(self.classes):
            raise InputError("The state is from a run with more rows or more classes than these.")
        return state

    def _mark(self, rows: ArrayLike, code: int) -> None:
        indices = checks.checked_rows(rows, len(self._answers.current))
        self._answers.record(indices, np.full(len(indices), code))

    def _values(self, codes: Ints) -> NDArray[Any]:
        values = np.fromiter([*self.classes, None], object)[codes]
        kinds = {type(label) for label in self.classes}
        is_plain = len(kinds) == 1 and np.isscalar(self.classes[0]) and (codes >= 0).all()
        return np.array(self.classes)[codes] if is_plain else values
