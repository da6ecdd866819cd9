"""Commands in messages work as they are printed."""

import re
import shlex

import pytest
from typer.testing import CliRunner

from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.cli import app
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.hints import with_flags
from hlq_ls_plugin.reporting.status import Status, load_status


def hlq(*arguments):
    unset = dict.fromkeys(["HLQ_PROJECT", "HLQ_STATE_DIR", "LABEL_STUDIO_URL"])
    done = CliRunner().invoke(app, list(arguments), env=unset, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_a_printed_command_repeats_the_flags_that_it_needs(served):
    flags = ["--url", served.studio, "--state-dir", str(served.state.root)]
    served.store.put(Run(phase="paused"))
    (command,) = re.findall("`hlq (.*?)`", hlq("status", "--offline", *flags))
    assert "Resumed" in hlq(*shlex.split(command))
    with pytest.raises(HlqError, match=f"`hlq run --project 2 --url {served.studio} --state-dir"):
        hlq("resume", "--project", "2", *flags)


def test_only_commands_about_a_project_get_its_number():
    text = (
        "`hlq run` alone lists them. `hlq serve --allow`, `hlq run --project 4`, `hlq undo --yes`"
    )
    assert with_flags(text, {"--project": 3}) == text.replace("undo", "undo --project 3")


def test_hlq_run_is_not_advised_while_hlq_serve_would_refuse_it(served):
    served.store.put(
        Run(phase=Phase.BUDGET, backend_title="hlq"),
        Status(project=1, notices={"slips": "They slip."}, doubled=[7]),
    )

    def said():
        status = load_status(served.store, 1)
        return " ".join([status.summary, *status.warnings, *status.task_lists])

    assert said().count("`hlq run") == 3
    with served.state.open(1).driving():
        assert "`hlq run" not in said()


def test_status_says_that_a_project_was_deleted(served, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", served.key)
    served.store.put(Run(phase="failed", error="It has no project 1."))
    del served.titles[1]
    output = hlq("status", "--url", served.studio, "--state-dir", str(served.state.root))
    assert "no longer has this project" in output and "Error" not in output
