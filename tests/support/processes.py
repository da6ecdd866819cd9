"""Processes that start at once, since they are forked from one that has hlq loaded."""

import multiprocessing
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["hlq_ls_plugin.cli", "hlq_ls_plugin.web.app", "label_studio_sdk.client", "sklearn.manifold"]
)


def run_hlq(arguments, environment, seconds=300):
    """The command's exit code, and all that it printed."""
    with TemporaryDirectory() as folder:
        log = Path(folder) / "output"
        process = PROCESSES.Process(target=_main, args=(arguments, environment, log))
        process.start()
        process.join(seconds)
        process.kill()
        return process.exitcode, log.read_text()


def _main(arguments, environment, log):
    from hlq_ls_plugin.cli import main

    os.environ.update(environment)
    sys.argv = ["hlq", *arguments]
    sys.stdout = sys.stderr = log.open("w", buffering=1)
    main()
