"""The command that labels new data with what a run has learnt."""

from pathlib import Path
from typing import Annotated

import typer

from hlq_ls_plugin.cli import flags
from hlq_ls_plugin.cli.wording import naming_commands, say


@naming_commands
def predict(
    file: Annotated[Path, typer.Argument(help="A table or task file with the project's fields.")],
    output: Annotated[Path, typer.Option(help="A .csv, .jsonl or .parquet file.")],
    project: flags.ProjectId = None,
    url: flags.Url = "",
    state_dir: flags.StateRoot = None,
) -> None:
    """Label new data with what a run has learnt, without a certificate."""
    from hlq_ls_plugin.reporting import predict as predicting
    from hlq_ls_plugin.reporting.table_files import writer_for

    writer_for(output)
    state, project = flags.state_of(url, state_dir), flags.chosen_project(project, url)
    with state.existing(project) as store:
        studio = flags.project_at(url, project).studio
        done = predicting.predict(store, studio, state.root, file, output)
    say(
        f"Wrote {done.rows:,} rows to {output}, labelled by what the {done.learnt_from:,} "
        f"labels of project {project} teach.",
        "These labels have no certificate. To get one, import the data as a new project and run "
        f"hlq on it with --learn-from {project}.",
    )
    if done.unlabelled:
        say(f"{done.unlabelled:,} of them have no label. The column 'problem' says why.")
