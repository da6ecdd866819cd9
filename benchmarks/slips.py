"""Counts the answers that simulated teams with slips need, on every npz file of a folder.

python benchmarks/slips.py FOLDER --results slips.jsonl --crowd VOTES.npz
"""

import argparse
import json
from dataclasses import asdict
from itertools import product
from pathlib import Path

import numpy as np
import pandas
from cases import Case, load
from scipy.spatial.distance import cdist
from tables import markdown
from threadpoolctl import threadpool_limits

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.simulation.run import SimulatedTeam, answer_round, play, slipped, slipping_team

KEY = ("set", "trial", "seed")
CLICKER = 0  # the annotator who clicks at random
WATCHED_ANSWERS = 600


def look_alike_team(case: Case, seed: int) -> SimulatedTeam:
    """On 5% of tasks, a person gives the other class whose centre is nearest to the task."""
    classes, codes = np.unique(case.y, return_inverse=True)
    distance = cdist(case.X, [case.X[case.y == label].mean(axis=0) for label in classes])
    distance[np.arange(len(codes)), codes] = np.inf
    slips = np.random.default_rng(seed).random((2, len(codes))) < 0.05
    return SimulatedTeam(*np.where(slips, classes[distance.argmin(axis=1)], case.y))


def team_with_clicker(case: Case, seed: int) -> SimulatedTeam:
    """Four annotators. One clicks at random, and the others slip on 2% of tasks."""
    rng, at_random = np.random.default_rng(seed), 1 - 1 / len(np.unique(case.y))
    first_by = rng.integers(4, size=len(case.y))
    people = (first_by, (first_by + rng.integers(1, 4, len(case.y))) % 4)
    first, second = (
        slipped(case.y, np.where(by == CLICKER, at_random, 0.02), rng) for by in people
    )
    return SimulatedTeam(first, second, *people)


def crowd_team(votes: np.ndarray, seed: int) -> SimulatedTeam:
    """Two of each task's real votes, drawn without replacement."""
    rng, left, answers = np.random.default_rng(seed), votes.astype(int), []
    for _ in range(2):
        place = rng.integers(left.sum(axis=1))
        answers.append((left.cumsum(axis=1) <= place[:, None]).sum(axis=1))
        left[np.arange(len(left)), answers[-1]] -= 1
    return SimulatedTeam(*answers)


TEAMS = {
    "no slips": lambda case, seed: slipping_team(case.y, 0, seed),
    "5% slips": lambda case, seed: slipping_team(case.y, 0.05, seed),
    "10% slips": lambda case, seed: slipping_team(case.y, 0.1, seed),
    "look-alike": look_alike_team,
    "one clicker": team_with_clicker,
}
BASELINE = "one person, no slips"
WATCHED = {f"watch {team}": team for team in ("no slips", "5% slips", "10% slips", "one clicker")}


def watch(case: Case, team: SimulatedTeam, seed: int) -> dict:
    """The first answers under the one-person promise: when notices come, and what is flagged."""
    labeler, answers, found = Labeler(case.X, np.unique(case.y), seed=seed), 0, {}
    while answers < WATCHED_ANSWERS and not labeler.done:
        answers += answer_round(labeler, team)
        answered = labeler.result().by_human
        for notice in labeler.notices():
            if notice.kind == "slips":
                found.setdefault("slips_notice_after", answers)
            elif notice.annotator == CLICKER:
                found.setdefault("named_after", int((team.first_by[answered] == CLICKER).sum()))
            elif notice.kind == "annotator":
                found["wrongly_named"] = 1
    flagged, is_slip = [s.row for s in labeler.estimates().suspects], team.first != case.y
    counts = {
        "flags": len(flagged),
        "hits": is_slip[flagged].sum(),
        "slips": is_slip[answered].sum(),
    }
    return found | {name: int(count) for name, count in counts.items()}


def run_one(path: Path, trial: str, seed: int) -> dict:
    if trial == "crowd":
        data = np.load(path)
        majority, team = data["votes"].argmax(axis=1), crowd_team(data["votes"], seed)
        score, _ = play(data["X"], majority, team, seed=seed, second_opinions=True)
        return asdict(score) | {"error_by_hand": float((team.first != majority).mean())}
    case = load(path)
    if trial in WATCHED:
        return watch(case, TEAMS[WATCHED[trial]](case, seed), seed)
    team = TEAMS.get(trial, TEAMS["no slips"])(case, seed)
    return asdict(play(case.X, case.y, team, seed=seed, second_opinions=trial in TEAMS)[0])


def print_tables(runs: pandas.DataFrame) -> None:
    paid = runs[runs["trial"].isin([BASELINE, *TEAMS])]
    if len(paid):
        answers = paid.pivot_table("answers", "set", "trial", sort=False)
        markdown(answers.map("{:,.0f}".format))
        summary = paid.groupby("trial", sort=False).agg(
            really_wrong=("error", "mean"), most_promised_error=("promised_error", "max")
        )
        summary["relative"] = np.exp(np.log(answers.div(answers.iloc[:, 0], axis=0)).mean())
        markdown(summary.round(3))
    if len(crowd := runs[runs["trial"] == "crowd"]):
        markdown(crowd.set_index("seed")[["answers", "error", "error_by_hand"]].round(3))
    for trial, watched in runs[runs["trial"].isin(WATCHED)].groupby("trial", sort=False):
        columns = ["slips_notice_after", "named_after", "wrongly_named", "flags", "hits", "slips"]
        print(f"{trial}, {len(watched)} runs:\n")
        markdown(watched.reindex(columns=columns).agg(["count", "median", "max", "sum"]))


def main() -> None:
    trials = [BASELINE, *TEAMS, *WATCHED]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, required=True, help="runs found here are reused")
    parser.add_argument("--crowd", type=Path, help="an npz file of X and each class's votes")
    parser.add_argument("--trials", nargs="*", default=trials, choices=trials)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()

    jobs = [*product(sorted(args.folder.glob("*.npz")), args.trials)]
    jobs += [(args.crowd, "crowd")] if args.crowd else []
    args.results.touch()
    lines = map(json.loads, args.results.read_text().splitlines())
    known, runs = {tuple(run[name] for name in KEY): run for run in lines}, []
    with threadpool_limits(1), args.results.open("a") as results:
        for seed, (path, trial) in product(range(100, 100 + args.seeds), jobs):
            if (key := (path.stem, trial, seed)) not in known:
                known[key] = dict(zip(KEY, key, strict=True)) | run_one(path, trial, seed)
                print(json.dumps(known[key]), file=results, flush=True)
            runs.append(known[key])
    print_tables(pandas.DataFrame(runs))


if __name__ == "__main__":
    main()
