"""The command that needs no server."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hlq_ls_plugin.campaign.options import Options, names_in
from hlq_ls_plugin.cli import flags
from hlq_ls_plugin.cli.wording import say
from hlq_ls_plugin.progress import progress

if TYPE_CHECKING:
    from hlq_ls_plugin.simulation.diagnostics import Diagnosis
    from hlq_ls_plugin.simulation.run import Score

COMPARABLE = ("text_model", "tree", "strategy")


@flags.with_options("epsilon", "delta", "seed", "embeddings_url", *COMPARABLE)
def simulate(
    file: Annotated[
        Path, typer.Argument(help="An npz with X and y, or a table or export of texts and labels.")
    ],
    text_column: Annotated[str, typer.Option(help="The column of texts.")] = "text",
    label_column: Annotated[str, typer.Option(help="The column of labels.")] = "label",
    diagnose: Annotated[bool, typer.Option("--diagnose", help="Add the papers' measures.")] = False,
    as_json: flags.AsJson = False,
    state_dir: flags.StateRoot = None,
    **chosen: Any,
) -> None:
    """Show what a labelled file would have cost.

    To compare trees, strategies or text models, give several, separated by commas.
    """
    from hlq_ls_plugin.embeddings.cache import Cache
    from hlq_ls_plugin.embeddings.encoder import embed
    from hlq_ls_plugin.embeddings.text import text_encoder
    from hlq_ls_plugin.simulation import diagnostics, run
    from hlq_ls_plugin.simulation.files import read_labelled

    lists = {name: names_in(chosen[name]) or [""] for name in COMPARABLE if name in chosen}
    choices: list[dict[str, Any]] = [
        dict(zip(lists, values, strict=True)) for values in product(*lists.values())
    ]
    trials = [Options(**chosen | choice) for choice in choices]
    data, records = read_labelled(file, text_column, label_column), []
    if data.unlabelled:
        typer.echo(f"Left out {data.unlabelled:,} rows that have no label.", err=True)
    for options in trials:
        vectors, method = data.vectors, options.method
        if data.texts:
            encoder = text_encoder(options.text_model, options.embeddings_url)
            vectors = embed(data.texts, encoder, Cache(flags.state_root(state_dir))).vectors
        with progress("Simulating"):
            score, labeler = run.simulate(vectors, data.labels, texts=data.texts, **method)
        diagnosis = None
        if diagnose:
            diagnosis = diagnostics.diagnose(
                labeler.tree, data.labels, labeler.promise, options.seed
            )
        model = options.text_model if data.texts else None
        records.append(
            {
                **method,
                "text_model": model,
                **asdict(score),
                "diagnosis": diagnosis and asdict(diagnosis),
            }
        )
        if not as_json:
            heading = f"Strategy {options.strategy}, tree {options.tree}" + (
                f", model {model}" if model else ""
            )
            say(f"{heading}: {score.tasks:,} tasks in {len(labeler.classes):,} classes")
            say(*(f"  {line}" for line in _lines(score, options, diagnosis)))
    if as_json:
        typer.echo(json.dumps(records if len(records) > 1 else records[0]))


def _lines(score: "Score", options: Options, diagnosis: "Diagnosis | None") -> Iterator[str]:
    share = score.human_labels / score.tasks
    yield f"Human labels: {score.human_labels:,} ({share:.1%}), in {score.rounds} rounds"
    yield f"True error: {score.error:.2%}, of {100 * options.epsilon:g}% allowed"
    yield f"Error among machine labels alone: {score.machine_error:.2%}"
    yield f"Macro-F1: {score.macro_f1:.3f}; recall of the worst class: {score.worst_recall:.1%}"
    if diagnosis:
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
