"""The tuned numbers for advice and earlier labels, chosen with benchmarks/advice.py."""

from dataclasses import dataclass

Prior = tuple[float, float]  # a mean and a spread, in log-odds


@dataclass(frozen=True)
class TrustParameters:
    skills: tuple[float, ...] = (0.2, 0.4, 0.6, 0.8, 0.92)  # shares of advice that is not chance
    odds_to_heed: float = 30  # a random adviser is ever heeded with at most 1 / this chance
    enough_answers: int = 60  # to advised tasks; an adviser that is still not heeded is useless
    max_untrusted: float = 200  # all answers that may not have been blind count as this many


@dataclass(frozen=True)
class StackParameters:
    learner: tuple[Prior, Prior] = ((2.5, 1.2), (1.0, 1.0))  # for a score, and for its root
    # Where all the advice is one label, the learner only says where it fails, and seldom knows.
    learner_of_errors: tuple[Prior, Prior] = ((0.3, 0.8), (0.1, 0.5))
    student: tuple[Prior, Prior] = ((0.8, 1.0), (0.4, 0.8))
    commonest: Prior = (0.0, 2.0)
    advice: Prior = (2.0, 1.5)
    advice_per_class: float = 0.5  # added to that mean and spread, times ln(classes - 1)
    score: Prior = (0.7, 0.6)  # for each standard deviation of the score's rank
    claimed_odds: Prior = (0.7, 0.3)  # for scores that may be probabilities
    claimed_range: tuple[float, float] = (0.02, 0.9995)
    score_beside_odds: Prior = (0.1, 0.4)
    high_score: Prior = (0.0, 0.4)
    no_score: Prior = (0.0, 1.0)
    pair: Prior = (0.0, 0.7)  # for an advised class and a true one
    pair_per_class: float = 0.2  # added to that spread for other classes, as above
    pair_score: Prior = (0.0, 0.4)
    max_fitted: int = 6000  # answers
    max_steps: int = 30


@dataclass(frozen=True)
class StudentParameters:
    refit_share: float = 0.5  # of the advice, that changes or is added between two fits
    max_examples: int = 12_000
    max_linear_classes: int = 200
    ridge: float = 2.0
    folds: int = 5
    steps: int = 15
    worth: float = 0.1  # human labels, for each piece of advice; for the plan's learning curve


@dataclass(frozen=True)
class CallParameters:
    trial: int = 100  # answered tasks, which an adviser is always asked about
    per_answer: float = 12.0  # calls, so that they follow what the learner finds doubtful
    few_classes: int = 5  # with more, it learns slower, and that falls with their square root
    least_saving: float = 0.02  # human labels, expected from one call,
    usual_share: float = 0.5  # until this share of the tasks has had one,
    least_late_saving: float = 0.3  # and after that
    least_limit: float = 4.0  # in epsilons: the lowest chance of error that needs a person
    errors_kept: float = 0.6  # of the allowance; the audit needs the rest as a margin


@dataclass(frozen=True)
class AccuracyParameters:
    least_answers: int = 10
    # The true odds of an error over the curve's, as a gamma distribution's shape and scale. The
    # curve is fitted to earlier, poorer guesses, so it is more often too high than too low.
    misfit: tuple[float, float] = (2.0, 0.45)


@dataclass(frozen=True)
class EarlierParameters:
    # Sound earlier labels give guesses that are wrong with the chance
    # floor + logistic(offset - slope * margin).
    floor: float = 0.06
    offset: float = 0.3
    slope: float = 5.0
    changed_class: float = 0.9  # that chance, for a class that now means something else,
    useless: float = 0.5  # and for labels that say nothing about this project
    first_answers: int = 200
    odds_to_drop: float = 50


TRUST = TrustParameters()
STACK = StackParameters()
STUDENT = StudentParameters()
CALLS = CallParameters()
ACCURACY = AccuracyParameters()
EARLIER = EarlierParameters()
