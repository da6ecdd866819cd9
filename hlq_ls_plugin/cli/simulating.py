"""The command that tries hlq on labels that exist already."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hlq_ls_plugin.campaign.options import Options, names_in
from hlq_ls_plugin.cli import flags
from hlq_ls_plugin.cli.wording import say
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.progress import progress

if TYPE_CHECKING:
    from hlq_ls_plugin.simulation.diagnostics import Diagnosis
    from hlq_ls_plugin.simulation.files import LabelledFile
    from hlq_ls_plugin.simulation.run import Score

COMPARABLE = ("text_model", "tree", "strategy")
LIVE_ONLY = (
    "advice",
    "iou",
    "learn_from",
    "llm_url",
    "llm_model",
    "llm_budget",
    "write",
    "budget",
    "human_only",
    "deadline_minutes",
    "grace_seconds",
)


@flags.with_options(*(name for name in Options.model_fields if name not in LIVE_ONLY))
def simulate(
    file: Annotated[
        Path | None,
        typer.Argument(help="An npz with X and y, or a table or export of texts and labels."),
    ] = None,
    project: flags.ProjectId = None,
    text_column: Annotated[str, typer.Option(help="The column of texts.")] = "text",
    label_column: Annotated[
        str, typer.Option(help="The column of labels, or several with commas.")
    ] = "label",
    slips: Annotated[float, typer.Option(help="The share of answers that are slips.")] = 0.0,
    diagnose: Annotated[bool, typer.Option("--diagnose", help="Add the papers' measures.")] = False,
    as_json: flags.AsJson = False,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
    **chosen: Any,
) -> None:
    """Show what a labelled file, or a labelled --project, would have cost.

    To compare trees, strategies or text models, give several, separated by commas.
    """
    from hlq_ls_plugin.campaign.labelled import labelled_project
    from hlq_ls_plugin.simulation.files import read_labelled

    if not (file or (project := flags.named_project(project, url))):
        raise typer.BadParameter("Give a labelled file, or --project.", param_hint="FILE")
    lists = {name: names_in(chosen[name]) or [""] for name in COMPARABLE if name in chosen}
    choices = [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
    trials = [Options(**chosen | choice) for choice in choices]
    cache_dir = flags.state_root(state_dir)
    records: list[dict[str, Any]] = []
    from_file = read_labelled(file, text_column, label_column) if file else None
    for options in trials:
        if from_file:
            data = _embedded(from_file, options, cache_dir)
        else:
            target = flags.project_at(url, flags.chosen_project(project, url))
            data = labelled_project(target, options, cache_dir)
        if data.unlabelled and not records:
            typer.echo(f"Left out {data.unlabelled:,} rows that have no usable label.", err=True)
        record, lines = _trial(data, options, slips, diagnose)
        records.append(record | {"left_out": data.unlabelled})
        if not as_json:
            say(*lines)
    if as_json:
        typer.echo(json.dumps(records if len(records) > 1 else records[0]))


def _embedded(data: "LabelledFile", options: Options, cache_dir: Path) -> "LabelledFile":
    from hlq_ls_plugin.embeddings.cache import Cache
    from hlq_ls_plugin.embeddings.encoder import embed
    from hlq_ls_plugin.embeddings.text import text_encoder

    if not data.texts:
        return data
    encoder = text_encoder(options.text_model, options.embeddings_url)
    return replace(data, vectors=embed(data.texts, encoder, Cache(cache_dir)).vectors)


def _trial(
    data: "LabelledFile", options: Options, slips: float, diagnose: bool
) -> tuple[dict[str, Any], list[str]]:
    """One run's outcome for scripts, and for people."""
    from hlq_ls_plugin.simulation import diagnostics, run

    recall = _recall(data, options)
    settings = {"texts": data.texts, "parts": data.parts, "recall": recall, **options.method}
    with progress("Simulating"):
        score, labeler = run.simulate(data.vectors, data.labels, slips, **settings)
    model, diagnosis = options.text_model if data.texts else None, None
    heading = f"Strategy {options.strategy}, tree {options.tree}" + f", model {model}" * bool(model)
    lines = list(_outcome(score, options, slips))
    if recall:
        lines.append(str(labeler.result().certificate))
    if diagnose:
        diagnosis = diagnostics.diagnose(labeler.tree, data.labels, labeler.promise, options.seed)
        lines += _diagnosis(score, diagnosis)
    record = {
        **options.method,
        "slips": slips,
        "text_model": model,
        **asdict(score),
        "diagnosis": diagnosis and asdict(diagnosis),
    }
    size = f"{score.tasks:,} tasks in {len(set(data.labels.tolist())):,} classes"
    return record, [f"{heading}: {size}", *(f"  {line}" for line in lines)]


def _recall(data: "LabelledFile", options: Options) -> dict[Any, float]:
    """The promised shares by the data's own classes, or by their parts."""
    labels = set(data.labels.tolist())
    known = {str(label): label for label in labels}
    if data.parts:
        pairs = {pair for label in labels for pair in data.parts.split(label)}
        known = {name: pair for pair in sorted(pairs) for name in (pair[1], ":".join(pair))}
    if unknown := options.recall_targets.keys() - known.keys():
        raise InputError(f"--recall names {min(unknown)!r}, which no row has.")
    return {known[name]: share for name, share in options.recall_targets.items()}


def _outcome(score: "Score", options: Options, slips: float) -> Iterator[str]:
    share, allowed = score.human_labels / score.tasks, f"of {100 * options.epsilon:g}% allowed"
    yield f"Human labels: {score.human_labels:,} ({share:.1%}), in {score.rounds} rounds"
    if options.second_opinions:
        yield f"Answers in all, with second opinions: {score.answers:,}"
    if slips:
        people = (
            "both simulated annotators" if options.second_opinions else "the simulated annotator"
        )
        yield f"True error: {score.error:.2%}"
        yield f"Labels that {people} would contradict: {score.promised_error:.2%}, {allowed}"
    else:
        yield f"True error: {score.error:.2%}, {allowed}"
    yield f"Error among machine labels alone: {score.machine_error:.2%}"
    yield f"Macro-F1: {score.macro_f1:.3f}; recall of the worst class: {score.worst_recall:.1%}"
    weakest_first = sorted(score.recall.items(), key=lambda item: item[1])
    yield "Recall: " + ", ".join(f"{label} {share:.1%}" for label, share in weakest_first)


def _diagnosis(score: "Score", diagnosis: "Diagnosis") -> Iterator[str]:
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
