"""How each adviser has done. These are estimates."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask
from hlq_ls_plugin.labeling.advice.advisers import Adviser
from hlq_ls_plugin.labeling.advice.parameters import ACCURACY
from hlq_ls_plugin.labeling.audit.answers import Answers
from hlq_ls_plugin.labeling.learning.calibration import curve_posterior, error_rates
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.strategies.strategy import Job
from hlq_ls_plugin.labeling.team import Rate

SAMPLES = 1000
MAX_MISTAKES = 20


@dataclass(frozen=True)
class Mistake:
    advised: Any
    answered: Any
    rows: tuple[int, ...]

    @property
    def count(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class AdviserStanding:
    name: str
    advised: int  # tasks
    unusable: int  # other tasks, whose advice is not one of the classes
    checked: int  # advised tasks that people have labelled; most were chosen for being doubtful
    agreed: int
    accuracy: Rate | None  # over all the advised tasks; None until a few are checked
    weight: float  # the log-odds that its advice adds to a label, on average; 0 if it is ignored
    is_useless: bool  # it has had its chance, and did no better than guessing
    mistakes: tuple[Mistake, ...]  # the commonest first


def standings(job: Job, predictor: Predictor) -> list[AdviserStanding]:
    return [_standing(job, predictor, adviser) for adviser in predictor.advice.advisers.values()]


def is_useless(adviser: Adviser, answers: Answers, predictor: Predictor) -> bool:
    return adviser.is_tried(answers.labelled) and adviser not in predictor.weigher().heeded


def _standing(job: Job, predictor: Predictor, adviser: Adviser) -> AdviserStanding:
    answers, labels = job.answers, predictor.human_labels()
    is_task, advised = answers.open | answers.labelled, adviser.advised
    checked = advised & answers.labelled
    agreed = checked & (adviser.codes == labels)
    added = predictor.weigher().added.get(adviser.name, np.empty(0))
    return AdviserStanding(
        name=adviser.name,
        advised=int((advised & is_task).sum()),
        unusable=int((adviser.column.given & ~advised & is_task).sum()),
        checked=int(checked.sum()),
        agreed=int(agreed.sum()),
        accuracy=_accuracy(predictor, adviser, checked, int(agreed.sum()), advised & answers.open),
        weight=max(float(added.sum()) / max(len(added), 1), 0),
        is_useless=is_useless(adviser, answers, predictor),
        mistakes=_mistakes(adviser, np.flatnonzero(checked & ~agreed), labels, job.classes),
    )


def _accuracy(
    predictor: Predictor, adviser: Adviser, checked: Mask, agreed: int, unchecked: Mask
) -> Rate | None:
    """The answers are a biased sample, so each unchecked task is judged by our own guess for it.

    Advice that agrees with the guess is as often right as the guess. Other advice is right on some
    of the tasks where the guess is wrong.
    """
    if not checked.any() or (checked.sum() < ACCURACY.least_answers and unchecked.any()):
        return None
    rng, scores, codes = np.random.default_rng(0), predictor.scores(), adviser.codes
    tests = predictor.tests(second_opinions=False)
    agrees, differs = (unchecked & side for side in (codes == scores.guess, codes != scores.guess))
    posterior = curve_posterior(tests.margin, tests.wrong, tests.relevance)
    curves = rng.choice(len(posterior), SAMPLES, p=posterior)
    rates = np.array([error_rates(scores.margin[side])[curves] for side in (agrees, differs)])
    odds = rates / (1 - rates) * rng.gamma(*ACCURACY.misfit, rates.shape)
    wrong_agreeing, wrong_differing = odds / (1 + odds)
    chances = (tests.wrong > 0) & checked[tests.row] & (codes[tests.row] != tests.guess)
    taken = np.count_nonzero(chances & (codes == predictor.human_labels())[tests.row])
    share = rng.beta(taken + 0.5, chances.sum() - taken + 0.5, SAMPLES)
    right = rng.binomial(agrees.sum(), 1 - wrong_agreeing)
    right += rng.binomial(differs.sum(), wrong_differing * share)
    shares = (agreed + right) / (checked.sum() + unchecked.sum())
    return Rate(*np.quantile(shares, [0.5, 0.025, 0.975]).tolist())


def _mistakes(
    adviser: Adviser, rows: Ints, labels: Ints, classes: list[Any]
) -> tuple[Mistake, ...]:
    names, rows_of = adviser.column.labels, defaultdict(list)
    for row in rows.tolist():
        rows_of[names[adviser.column.numbers[row]], classes[labels[row]]].append(row)
    pairs = sorted(rows_of, key=lambda pair: -len(rows_of[pair]))[:MAX_MISTAKES]
    return tuple(Mistake(*pair, tuple(rows_of[pair])) for pair in pairs)
