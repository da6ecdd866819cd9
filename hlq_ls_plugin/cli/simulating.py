"""The command that tries hlq on labels that exist already."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hlq_ls_plugin.campaign.options import Options, names_in
from hlq_ls_plugin.cli import flags
from hlq_ls_plugin.cli.wording import say

if TYPE_CHECKING:
    from hlq_ls_plugin.simulation.files import LabelledFile

COMPARABLE = ("text_model", "tree", "strategy")
# Any other option is for live runs alone.
SIMULATED = (
    *("epsilon", "delta", "second_opinions", "recall", "seed", *COMPARABLE),
    *("control", "advice", "table_fields", "image_model", "audio_model", "allow_hosts"),
    *("embeddings_field", "embeddings_id", "embeddings_file", "embeddings_url"),
)


@flags.with_options(*SIMULATED)
def simulate(
    file: Annotated[
        Path | None, typer.Argument(help="An npz with X and y, or a table or export with labels.")
    ] = None,
    project: flags.ProjectId = None,
    text_column: Annotated[
        str, typer.Option(help="The column of texts. Default: text.", show_default=False)
    ] = "",
    label_column: Annotated[
        str, typer.Option(help="The column of labels, or several with commas.")
    ] = "label",
    advice_column: Annotated[
        str, typer.Option(help="A model's labels; several with commas.", show_default=False)
    ] = "",
    score_column: Annotated[
        str, typer.Option(help="Each model's scores, in the same order.", show_default=False)
    ] = "",
    slips: Annotated[float, typer.Option(help="The share of answers that are slips.")] = 0.0,
    seeds: Annotated[
        int | None, typer.Option(min=1, help="Runs. Default: up to 5, or 1 with --seed.")
    ] = None,
    tasks: Annotated[
        int | None, typer.Option(min=1, help="Forecast a project of this size from these rows.")
    ] = None,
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
    from hlq_ls_plugin.simulation.trial import Setup, run_trial
    from hlq_ls_plugin.simulation.wording import description

    if not (file or (project := flags.named_project(project, url))):
        raise typer.BadParameter("Give a labelled file, or --project.", param_hint="FILE")
    if not file and (advice_column or score_column):
        raise typer.BadParameter("Only a file has columns.", param_hint="--advice-column")
    methods, cache_dir = _compared(chosen), flags.state_root(state_dir)
    setup = Setup(slips, seeds or (1 if "seed" in chosen else None), tasks, diagnose, cache_dir)
    columns = (text_column, label_column, advice_column, score_column, methods[0].table_fields)
    from_file = read_labelled(file, *columns) if file else None
    records: list[dict[str, Any]] = []
    for options in methods:
        if from_file:
            data = _embedded(from_file, options, cache_dir)
        else:
            target = flags.project_at(url, flags.chosen_project(project, url))
            data = labelled_project(target, options, cache_dir)
        if data.unlabelled and not records:
            typer.echo(f"Left out {data.unlabelled:,} rows that have no usable label.", err=True)
        if data.text_model and data.text_model.notice:
            typer.echo(data.text_model.notice, err=True)
        trial = run_trial(data, setup, recall=options.recall_targets, **options.method)
        model = data.text_model.name if data.texts and data.text_model else None
        about = {**options.method, "text_model": model, "left_out": data.unlabelled}
        records.append(about | trial.record())
        if not as_json:
            say(_heading(data, options, model), *(f"  {line}" for line in description(trial)))
    if as_json:
        typer.echo(json.dumps(records if len(records) > 1 else records[0]))


def _compared(chosen: dict[str, Any]) -> list[Options]:
    """The options for each combination of the values that were listed."""
    lists = {name: names_in(chosen[name]) or [""] for name in COMPARABLE if name in chosen}
    choices = [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
    return [Options(**chosen | choice) for choice in choices]


def _embedded(data: "LabelledFile", options: Options, cache_dir: Path) -> "LabelledFile":
    """With the vectors of its texts, beside those of its table if it has one."""
    from hlq_ls_plugin.campaign.vectors import text_model_for
    from hlq_ls_plugin.embeddings.cache import Cache
    from hlq_ls_plugin.embeddings.encoder import Embedded, embed
    from hlq_ls_plugin.embeddings.parts import Part, joined
    from hlq_ls_plugin.embeddings.text import text_encoder

    if not data.texts:
        return data
    model = text_model_for(data.texts, options, cache_dir)
    encoder = text_encoder(model.name, options.embeddings_url)
    kinds = [embed(data.texts, encoder, Cache(cache_dir))]
    if data.vectors is not None:
        kinds.append(Embedded(data.vectors, {}))
    parts = [Part.from_embedded([], kind, absent=set()) for kind in kinds]
    return replace(data, vectors=joined(parts, if_empty="").vectors, text_model=model)


def _heading(data: "LabelledFile", options: Options, model: str | None) -> str:
    method = f"Strategy {options.strategy}, tree {options.tree}" + f", model {model}" * bool(model)
    return f"{method}: {len(data.labels):,} tasks in {len(set(data.labels.tolist())):,} classes"
