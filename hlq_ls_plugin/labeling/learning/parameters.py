"""The learner's tuned numbers. They were chosen with benchmarks/labels.py."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MetricParameters:
    whitening_damping: float = 2.0
    discriminant_share: float = 0.25  # of the variance, for the directions between classes
    discriminant_ridge: float = 0.3
    dimensions: int = 128


@dataclass(frozen=True)
class KernelParameters:
    ridge: float = 0.06
    first_sharpness: float = 0.5
    sharpness_range: tuple[float, float] = (0.25, 256)
    change_must_gain: float = 0.02  # the share of the loss that a new sharpness must save
    word_weight: float = 0.8  # of shared words in the kernel
    name_weight: float = 0.5  # of a class's own name in a text, before any answer
    min_score: float = 0.02  # lower scores are stored as 0


@dataclass(frozen=True)
class LocalModelParameters:
    max_examples: int = 1200  # answers that one model is fitted to
    # The most answers inside one cluster. Few leave room for the answers just outside it, but
    # many small models are slow.
    inside_range: tuple[int, int] = (400, 800)
    inside_share: float = 0.045  # of all the answers, within that range
    candidates: int = 7200  # answers outside the cluster that are searched for the nearest
    anchors: int = 32  # points that stand for the cluster in that search
    anchor_sample: int = 50


@dataclass(frozen=True)
class LearnerParameters:
    tuning_examples: int = 400  # in each group of answers that the sharpness is tuned on
    tuning_groups: int = 5
    retune_growth: float = 1.6  # the answers grow by this factor between two tunings
    smoothing: float = 0.4  # the neighbours' share of a task's scores
    smoothing_steps: int = 3
    refit_share: float = 0.01  # of the answers; fewer new ones hardly move a guess
    first_relink: int = 60  # answers, before the neighbours are found in the learnt space
    relink_growth: float = 2.0
    index_leaf_size: int = 64
    trust_in_copies: float = 4.0  # an answered copy's weight against the learner's own scores


@dataclass(frozen=True)
class ViewParameters:
    # A smaller table mostly pays for the audit. In a larger project, reworking it or finding
    # the neighbours anew would keep annotators waiting.
    min_rows: int = 2000
    max_rows: int = 80_000
    max_columns: int = 100  # more are taken for an embedding, whose columns mean nothing alone
    skewed_below: float = 0.7  # deviations, from a column's least value to its median
    min_examples: int = 60
    max_examples: int = 700
    shares: tuple[float, ...] = (0.0, 0.25, 0.5, 0.75, 0.95)
    first_share: float = 0.5  # of added vectors
    sharpnesses: tuple[float, ...] = (0.5, 2.0, 8.0)
    # Shares of the loss. Lessons are the tasks that the views in use find hard, which flatters
    # any other view.
    change_must_gain: float = 0.02
    table_must_gain: float = 0.12
    trees: int = 30
    least_relevance: float = 0.05  # where the mean is 1; a class may still be unseen


@dataclass(frozen=True)
class CalibrationParameters:
    forgetting: float = 1.5  # a guess made with half of today's labels counts for about a third
    max_bin_weight: float = 25
    prior_offset: float = 0.3
    prior_offset_spread: float = 0.5
    prior_slope: float = 7.0
    prior_slope_spread: float = 0.45
    prior_floor: float = 0.0015
    prior_floor_spread: float = 2.0
    # Curves are averaged as powers. At 1 a few pessimistic curves dominate and learning goes on
    # too long; near 0 the audit starts too early.
    caution: float = 0.3


@dataclass(frozen=True)
class SlipParameters:
    """Chosen with benchmarks/slips.py."""

    score_power: float = 0.5  # below 1, a small score sets a class well apart from those with none
    prior_rate: float = 0.015
    prior_rate_spread: float = 1.5  # of its logarithm
    prior_hidden: float = 0.005
    prior_hidden_spread: float = 0.8
    max_fitted: int = 2000  # tasks that the rates are fitted to
    max_weight: int = 500  # more tasks count as this many, since the model is only roughly true
    doubt_to_drop: float = 0.5  # an answer that is a slip with this chance is not learnt from
    doubt_to_flag: float = 0.45
    clear: float = 0.9  # a task is clear if the other answers give one class this chance
    examples_per_class: int = 4  # before these, no answer is called a slip in a report
    notable_rate: float = 0.015  # a team slips if its rate is above this
    notable_certainty: float = 0.9  # with this certainty,
    glaring_rate: float = 0.05  # or if its estimated rate is above this
    glaring_answers: int = 150  # after this many, since a young learner takes surprises for slips
    glaring_answers_per_class: int = 12
    unreliable_rate: float = 0.3
    unreliable_prior: float = 0.05  # the share of annotators who slip that often
    unreliable_certainty: float = 0.95


@dataclass(frozen=True)
class RankingParameters:
    max_members: int = 640  # examples of all the ranked classes together
    max_others: int = 800
    random_others: int = 200
    presumed: int = 200
    ridges: tuple[float, float, float] = (0.1, 0.3, 1.0)  # for members, others and presumed
    word_weight: float = 0.8
    rank_offset: float = 3.0  # keeps the very top of one ranking from outweighing the other


@dataclass(frozen=True)
class MissParameters:
    """These were chosen with benchmarks/rare.py. Each prior is a median and a spread of its log."""

    rare_share: float = 0.04  # a rare class has less than this of the tasks,
    rare_of_even: float = 0.3  # and less than this of an even split between the classes
    poor_recall: float = 0.8  # below this, a class of any size is ranked like a rare one
    max_ranked: int = 32
    max_free_classes: int = 20  # more, when no classes were given, are free values: none is rare
    size_padding: int = 10  # a class with one known member is seldom that small
    scale: float = 0.08  # the depth at which members begin to thin out, in class sizes
    prior_tail: tuple[float, float] = (0.24, 3.0)
    prior_power: tuple[float, float] = (1.6, 0.8)
    prior_scattered: tuple[float, float] = (0.001, 2.5)  # the share of the class in the floor
    # Members come in clumps, so answers at one depth are far from independent evidence.
    answer_weight: float = 0.4
    clump: float = 1.6
    shallow_depth: float = 5.0  # answers above this say little about the tail
    caution: float = 0.4  # as for the error curve, when a recall promise is planned
    well_learnt: float = 400  # the class size at which its scores count as much as its ranking
    base_score: float = 0.05  # shared by all classes, for errors that no score gives away
    confident_margin: float = 0.5
    # A class's own errors outweigh the overall curve after this many: doubtful, then confident.
    prior_errors: tuple[float, float] = (5.0, 0.3)
    scale_of_errors: float = 0.85  # the curve is fitted to earlier, poorer guesses
    # Of the log of an estimate from the learner's scores. Few draws test the confident guesses.
    spreads: tuple[float, float] = (1.0, 1.8)


@dataclass(frozen=True)
class PartsParameters:
    """Chosen with benchmarks/tags.py."""

    vector_ridge: float = 2.0  # of the linear models
    word_ridge: float = 0.1
    linear_examples: int = 1500
    # An option's log-odds: the weight of all votes, then the vectors' and the words' parts of it.
    prior_weights: tuple[float, ...] = (4.5, 0.5, 1.0)
    weight_spreads: tuple[float, float] = (2.0, 0.8)  # shared, and for each question
    bias_spreads: tuple[float, float] = (0.5, 0.4)  # shared, and for each option
    max_fitted: int = 3000  # answers that the odds are fitted to
    max_steps: int = 40
    changes: int = 4  # a task has 2 ** changes candidates
    prior_hits: float = 3.0  # a combination's own lift takes over after about this many answers
    chance_to_add: float = 0.15  # a less likely guess is not worth a new class
    fallbacks: int = 200  # the commonest classes, for a task none of whose candidates is a class
    slope: float = 6.0  # log-odds of being right, for each unit of margin
    whole_novelty: float = 0.03  # see wholes.py
    whole_freedom: float = 0.4


PARTS = PartsParameters()
METRIC = MetricParameters()
KERNEL = KernelParameters()
LOCAL_MODELS = LocalModelParameters()
LEARNER = LearnerParameters()
VIEWS = ViewParameters()
CALIBRATION = CalibrationParameters()
SLIPS = SlipParameters()
RANKING = RankingParameters()
MISSES = MissParameters()
