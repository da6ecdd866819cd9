"""A trial as lines for the terminal."""

from collections.abc import Iterator

from hlq_ls_plugin.simulation.diagnostics import Diagnosis
from hlq_ls_plugin.simulation.run import Score
from hlq_ls_plugin.simulation.trial import Trial

MAX_LISTED = 20


def description(trial: Trial) -> Iterator[str]:
    for name, adviser in trial.advisers.items():
        line = f"Adviser {name}: right on {adviser.accuracy:.1%} of the {adviser.tasks:,} rows"
        line += " where it gives one of the labels"
        if rate := adviser.estimate:
            line += f"; the run estimated {rate.estimate:.1%} ({rate.low:.1%} to {rate.high:.1%})"
        yield line
    if len(trial.runs) == 1:
        yield from _first_run(trial)
    else:
        yield f"Over {len(trial.runs)} seeds:"
        yield from (f"  {line}" for line in _all_runs(trial))
        yield f"With seed {min(trial.runs)}:"
        yield from (f"  {line}" for line in _first_run(trial))
    if (project := trial.project) and (tasks := trial.setup.tasks or 0):
        unit = "answers" if trial.promise.second_opinions else "human labels"
        yield (
            f"Forecast for {tasks:,} tasks like these: about {project.middle:,} {unit} "
            f"({project.middle / tasks:.1%}), probably {project.low:,} to {project.high:,}"
        )


def _all_runs(trial: Trial) -> Iterator[str]:
    low, middle, high = trial.span("human_labels")
    yield f"Human labels: {low:,} to {high:,}, median {middle:,} ({middle / trial.first.tasks:.1%})"
    if trial.promise.second_opinions:
        low, middle, high = trial.span("answers")
        yield f"Answers in all, with second opinions: {low:,} to {high:,}, median {middle:,}"
    low, _, high = trial.span("error")
    yield f"True error: {low:.2%} to {high:.2%}"


def _first_run(trial: Trial) -> Iterator[str]:
    score, promise = trial.first, trial.promise
    share, allowed = score.human_labels / score.tasks, f"of {100 * promise.epsilon:g}% allowed"
    yield f"Human labels: {score.human_labels:,} ({share:.1%}), in {score.rounds} rounds"
    if score.second_model:
        yield score.second_model
    if promise.second_opinions:
        yield f"Answers in all, with second opinions: {score.answers:,}"
    if trial.setup.slips:
        people = (
            "both simulated annotators" if promise.second_opinions else "the simulated annotator"
        )
        yield f"True error: {score.error:.2%}"
        yield f"Labels that {people} would contradict: {score.promised_error:.2%}, {allowed}"
    else:
        yield f"True error: {score.error:.2%}, {allowed}"
    yield f"Error among machine labels alone: {score.machine_error:.2%}"
    yield f"Macro-F1: {score.macro_f1:.3f}; recall of the worst class: {score.worst_recall:.1%}"
    weakest = sorted(score.recall.items(), key=lambda item: item[1])[:MAX_LISTED]
    more = f"; --json has the other {n:,}" if (n := len(score.recall) - len(weakest)) else ""
    yield "Recall: " + ", ".join(f"{label} {share:.1%}" for label, share in weakest) + more
    if promise.recall:
        yield str(trial.certificate)
    if trial.diagnosis:
        yield from _diagnosis(score, trial.diagnosis)


def _diagnosis(score: Score, diagnosis: Diagnosis) -> Iterator[str]:
    yield f"Growth rate (Definition 2): {diagnosis.growth_rate:.1f}"
    shares = ", ".join(f"{gamma:.0%}" for gamma in diagnosis.clusterability)
    yield f"Tasks in impure clusters, level by level (Definition 4): {shares}"
    yield (
        f"Separation: {diagnosis.separation:.1f} deviations, for at most "
        f"{diagnosis.cluster_error_bound:.1%} misassigned if the clusters were Gaussian"
    )
    yield f"Theorem 7's bound: {diagnosis.label_bound:,}; this run: {score.human_labels:,}"
    if diagnosis.unmet_conditions:
        yield f"It does not apply here, as it needs {'; '.join(diagnosis.unmet_conditions)}."
