"""The label benchmark's results as Markdown tables and a plot."""

from pathlib import Path

import numpy as np
import pandas

CASE = ["version", "set", "epsilon"]
PUBLISHED = {"rival_one_setting": "PAC Labels, one setting", "rival_hindsight": "hindsight rival"}


def mean_labels(runs: pandas.DataFrame, baselines: dict) -> pandas.DataFrame:
    table = runs.pivot_table("human_labels", CASE, "method")[runs["method"].unique()]
    for key, title in PUBLISHED.items() if baselines else ():
        table[title] = [
            baselines.get(name, {}).get(str(eps), {}).get(key) for _, name, eps in table.index
        ]
    return table.astype(float)


def print_tables(runs: pandas.DataFrame, baselines: dict) -> None:
    labels = mean_labels(runs, baselines)
    markdown(labels.map(lambda mean: "" if np.isnan(mean) else f"{mean:,.0f}"))
    ratios = np.log(labels.div(labels.iloc[:, 0], axis=0))
    print(f"Labels relative to {labels.columns[0]}, in geometric mean:\n")
    markdown(np.exp(ratios.groupby(["version", "epsilon"]).mean()).round(2))
    markdown(np.exp(ratios.groupby("version").mean()).round(2))

    runs = runs.assign(over=runs["error"] > runs["epsilon"])
    detail = runs.groupby(["method", *CASE], sort=False).agg(
        labels=("human_labels", "mean"),
        p90=("human_labels", lambda counts: counts.quantile(0.9)),
        error=("error", "mean"),
        over=("over", "sum"),
        macro_f1=("macro_f1", "mean"),
        worst_recall=("worst_recall", "mean"),
        rounds=("rounds", "mean"),
        seconds=("seconds", "mean"),
    )
    markdown(detail.round({"labels": 0, "p90": 0, "rounds": 0, "seconds": 1}).round(3))
    measures = [name for name in ("over", "classes_shown") if name in runs]
    markdown(
        runs.astype(dict.fromkeys(measures, float))
        .groupby(["method", "version"])[measures]
        .mean()
        .round(3)
    )


def plot(runs: pandas.DataFrame, baselines: dict, path: Path) -> None:
    from matplotlib import pyplot

    labels = mean_labels(runs, baselines).droplevel("version")
    epsilons = runs["epsilon"].unique()
    figure, panels = pyplot.subplots(
        1, len(epsilons), figsize=(11, 4.2), sharey=True, squeeze=False, layout="constrained"
    )
    for panel, epsilon in zip(panels[0], epsilons, strict=True):
        part = labels.xs(epsilon, level="epsilon")
        for method, marker in zip(part.columns, "o+s^vDxp", strict=False):
            panel.plot(part[method], part.index, marker, label=method, alpha=0.85)
        panel.set(xscale="log", xlabel="Human labels (fewer is better)", title=f"epsilon {epsilon}")
        panel.grid(alpha=0.3)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.savefig(path, dpi=90)


def markdown(table: pandas.DataFrame) -> None:
    flat = table.reset_index()
    rows = [flat.columns, ["---"] * flat.shape[1], *flat.itertuples(index=False)]
    print(*("| " + " | ".join(map(str, row)) + " |" for row in rows), "", sep="\n")
