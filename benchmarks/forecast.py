"""Scores the forecasts of live runs, and those from a pilot, against what whole runs cost.

python benchmarks/forecast.py FILE.npz ... --results forecasts.jsonl
"""

import argparse
import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas
from cases import Case, load
from threadpoolctl import threadpool_limits

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.simulation import pilot
from hlq_ls_plugin.simulation.run import answer_round, slipping_team

KEY = ("set", "rows", "epsilon", "second_opinions", "seed")
SLIPS = 0.05  # of the teams that have second opinions
EARLY_LABELS = 100
PILOT_ROWS = (100, 300, 1000)
CLOSE = 0.3


def sample(case: Case, rows: int, seed: int) -> Case:
    kept = np.random.default_rng([seed, rows]).permutation(len(case.y))[:rows]
    if case.texts is None:
        return case.rows(kept)
    return Case(case.X[kept], case.named_y[kept], [case.texts[row] for row in kept])


def run_one(whole: Case, rows: int, epsilon: float, second_opinions: bool, seed: int) -> dict:
    """Pilots are scaled to the runs on whole sets."""
    case, given, history = sample(whole, rows, seed), 0, []
    settings = {"epsilon": epsilon, "second_opinions": second_opinions, "seed": seed}
    labeler = Labeler(case.X, np.unique(case.y).tolist(), texts=case.texts, **settings)
    team = slipping_team(case.y, SLIPS * second_opinions, seed)
    while not labeler.done:
        given += answer_round(labeler, team)
        history.append({"given": given, **vars(labeler.forecast_range())})
    pilots = {}
    for size in PILOT_ROWS if rows == len(whole.y) else ():
        part = sample(whole, size, seed + round(1 / epsilon) + 1000 * second_opinions)
        try:
            pilot.check(part.y, rows, settings)
        except InputError:
            continue
        pilots[size] = vars(pilot.scaled(part.X, part.y, rows, 0, texts=part.texts, **settings))
    return {"total": given, "history": history, "pilots": pilots}


def judged(forecast: dict, total: int) -> dict:
    return {
        "holds": forecast["low"] <= total <= forecast["high"],
        "close": abs(forecast["middle"] / total - 1) <= CLOSE,
        "factor": max(forecast["middle"] / total, total / forecast["middle"]),
        "width": forecast["high"] / forecast["low"],
    }


def moments(run: dict) -> list[tuple[str, dict]]:
    """A forecast that is made once the run has ended is not counted."""
    total = run["total"]
    live = [forecast for forecast in run["history"] if forecast["given"] < total]
    starts = {f"{EARLY_LABELS} answers": EARLY_LABELS, "a quarter": total / 4, "half": total / 2}
    return [
        *(
            (name, f)
            for name, at in starts.items()
            for f in [f for f in live if f["given"] >= at][:1]
        ),
        *((f"every round from {EARLY_LABELS}", f) for f in live if f["given"] >= EARLY_LABELS),
        *((f"a pilot of {size}", forecast) for size, forecast in run["pilots"].items()),
    ]


def print_tables(runs: list[dict]) -> None:
    frame = pandas.DataFrame(
        {**{key: run[key] for key in KEY}, "moment": moment, **judged(forecast, run["total"])}
        for run in runs
        for moment, forecast in moments(run)
    )
    measures = {"holds": "mean", "close": "mean", "factor": "median", "width": "median"}
    table = frame.groupby("moment", sort=False).agg({"seed": "size", **measures})
    print(table.rename(columns={"seed": "forecasts"}).round(2).to_string())
    for key in ("set", "epsilon", "second_opinions"):
        quarter = frame[frame["moment"] == "a quarter"].groupby(key).agg(measures)
        print("\nAfter a quarter:", quarter.round(2).to_string(), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--results", type=Path, required=True, help="runs found here are reused")
    parser.add_argument("--rows", nargs="+", type=int, default=[1000, 3000, 10**9])
    parser.add_argument("--epsilons", nargs="+", type=float, default=[0.05, 0.02])
    parser.add_argument("--people", nargs="+", type=int, default=[1, 2], choices=[1, 2])
    parser.add_argument("--seeds", nargs="+", type=int, default=[500])
    args = parser.parse_args()

    args.results.touch()
    stored = map(json.loads, args.results.read_text().splitlines())
    known, runs = {tuple(run[k] for k in KEY): run for run in stored}, []
    for path in args.files:
        whole = load(path)
        sizes = sorted({min(rows, len(whole.y)) for rows in args.rows})
        teams = [people == 2 for people in args.people]
        for key in product([path.stem], sizes, args.epsilons, teams, args.seeds):
            if key not in known:
                with threadpool_limits(1), args.results.open("a") as results:
                    known[key] = dict(zip(KEY, key, strict=True)) | run_one(whole, *key[1:])
                    print(json.dumps(known[key]), file=results)
            runs.append(known[key])
    print_tables(runs)


if __name__ == "__main__":
    main()
