"""The planner's tuned numbers. They were chosen with benchmarks/labels.py."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LessonParameters:
    min_cover: int = 20  # clusters that the first round visits
    cover_per_class: int = 2
    search_clusters: int = 256  # a class with 0.5% of the tasks fills more than one of these
    search_share: float = 0.25  # of each batch of lessons, while a class is unseen
    jitter: float = 0.15  # added to margins, as the very lowest crowd into a few ambiguous spots
    shortlist: int = 4  # candidates for each lesson


@dataclass(frozen=True)
class RoundParameters:
    min_batch: int = 8
    batch_growth: float = 0.08  # a batch, as a share of the labels so far
    late_labels: int = 5000
    late_batch_growth: float = 0.12  # by then a round is slow, and a batch hardly overshoots
    far_labels: int = 100_000
    far_batch_growth: float = 0.3  # while the end is so far off that no batch can overshoot it
    min_lessons: float = 2.5  # times 1 / epsilon; less than any audit costs, and steadies the plan
    probe_share: float = 0.08  # draws for each lesson, to test the confident guesses
    max_probes: int = 12
    probing_effort: float = 20.0
    near_errors: float = 1.6  # in allowances; below this the audit begins beside the lessons
    near_share: float = 0.2  # draws for each lesson from then on
    optimism: float = 0.8  # scales the errors that a round plans for: a lucky audit stops early
    audit_step: float = 0.1  # of the planned audit, in one round
    refund_share: float = 1.0  # of an error's weight, that comes back when it is learnt away


@dataclass(frozen=True)
class PlanParameters:
    max_step_effort: float = 50.0
    overshoot: float = 1.1  # the most that one round stakes, as a multiple of the whole plan's
    bands: int = 40
    learning_power: float = 0.5  # errors that can be learnt away fall as labels ** -learning_power
    forecast_power: float = 1.4  # steeper: the error curve lags, and lessons fix errors too


@dataclass(frozen=True)
class SecondOpinionParameters:
    """Chosen with benchmarks/slips.py."""

    doubt_to_ask: float = 0.4  # an answer that is a slip with this chance gets a second opinion
    min_saving: float = 1.5  # in labels, expected from a second opinion that may earn credit
    random_share: float = 0.02  # of the answers get one anyway, to measure the disagreement
    enough_pairs: int = 25  # until this many tasks have two answers
    change_cost: float = 1.0  # scales the loss expected from changing a guess in the ledger
    patience: int = 3  # rounds, after which the plan stops counting on an awaited second opinion


@dataclass(frozen=True)
class SearchParameters:
    """These were chosen with benchmarks/rare.py. Gains are shares of a class."""

    horizon: float = 0.5  # gains are judged over this share of the run's other labels,
    min_horizon: int = 150  # or over this many
    rare_gain: float = 0.025
    common_gain: float = 0.15
    limit: float = 0.9  # search labels for each other label; draws make up the rest of a doubling
    batch_gain: float = 0.01  # past the limit, what each batch must add to a weak class
    least_budget: int = 24  # labels that are kept for the draws that changed guesses need
    straggler_share: float = 0.25  # of a batch; so few open questions hold up no certificate
    weak_recall: tuple[float, float] = (0.85, 0.9)  # for a common class, and for a rare one


@dataclass(frozen=True)
class RecallParameters:
    """These were chosen with benchmarks/recall.py."""

    # Draws are most of the price, and few are errors, so lower efforts than usual pay.
    low_efforts: tuple[float, ...] = (1.15, 1.2, 1.28)
    # The first draws may meet a part of the class that lessons never reached, so the least
    # effort starts 1 higher, and is half way down after this many draws.
    wary_draws: float = 25
    optimism: float = 0.8
    lesson_effort: float = 3.0  # tasks that would be drawn with more are asked outright
    draw_growth: float = 0.7  # the most draws in a round, as a share of those so far
    prior_draws: int = 200  # settled ones, behind the estimate of how many are not
    usually_missed: float = 0.03  # of a class, once lessons have found what they can
    labels_per_find: float = 5.0


@dataclass(frozen=True)
class ForecastParameters:
    """Fitted to traces of whole runs, which benchmarks/forecast.py scores. None of them steers."""

    doubtful_margin: float = 0.15
    # Hardness is the share of doubtful tasks, times the labels for each class.
    unit_hardness: float = 0.42  # the learning curve's power is this over the hardness
    power_range: tuple[float, float] = (0.1, 3.5)
    cost_scale: float = 1.19
    novelty_weight: float = 1.6
    most_over_plan: float = 1.25  # times the planner's own, rougher forecast
    two_person_scale: float = 1.22  # changed guesses lose their weight
    second_share: float = 0.03  # second opinions for each answer, beyond slips
    search_labels: float = 80  # for rare classes,
    search_share: float = 0.05  # and this many more for each other label
    # From the middle to each end of the range, in the logarithm of the labels to come. They grow
    # with the share of the tasks that the machine is expected to label.
    low_spread: float = 0.3
    low_growth: float = 0.55
    high_spread: float = 0.3
    high_growth: float = 1.1
    bad_luck: float = 2.0  # times 1 / epsilon: the labels that an unexpected error in a draw costs


@dataclass(frozen=True)
class PilotParameters:
    """For scaling a pilot to a project. benchmarks/forecast.py measures them."""

    folds: int = 4
    # A pilot's rows are random, so they teach less than as many lessons would.
    error_scale: float = 0.5  # of the errors that can be learnt away
    cost_scale: float = 0.76
    power: float = 0.76  # of the learning curve, at the error curve's usual slope
    slope_power: float = 1.6  # a low slope means that the classes overlap, and learning is slow
    two_person_scale: float = 1.25
    spread: float = 0.15  # of the logarithm, from the middle to either end of the range,
    spread_growth: float = 0.18  # and this much more for each e-fold from pilot to project


LESSONS = LessonParameters()
ROUNDS = RoundParameters()
# With second opinions a changed guess loses its weight, so the audit waits for the learner.
TWO_PERSON_ROUNDS = RoundParameters(near_errors=0, optimism=0.95, refund_share=0.3)
PLANS = PlanParameters()
SECOND_OPINIONS = SecondOpinionParameters()
SEARCH = SearchParameters()
RECALL = RecallParameters()
FORECAST = ForecastParameters()
PILOT = PilotParameters()
