"""The hlq command. Commands import what they need when they run, so that `--help` is quick."""

import signal
import sys

import typer

from hlq_ls_plugin.cli import control, inspection, predicting, running, simulating
from hlq_ls_plugin.cli.terminal import showing_progress
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.logs import PLAIN, log_to_stderr

app = typer.Typer(
    help="Label a few tasks by hand and the rest by machine, with a proven bound on the errors.",
    epilog="Set LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY, then try: hlq doctor",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they can print local variables, and so tokens
)
for command in (
    *(running.demo, inspection.doctor, running.run, running.serve),
    *(inspection.status, inspection.report, inspection.export, predicting.predict),
    *(control.pause, control.resume, running.apply, control.undo, simulating.simulate),
):
    app.command()(command)


def main() -> None:
    # Leave through the `finally` blocks, which give a project back to its annotators.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    log_to_stderr(PLAIN)
    try:
        with showing_progress():
            app(prog_name="hlq")
    except HlqError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
