"""Rules about the repository itself."""

import re
from pathlib import Path

import typer

from hlq_ls_plugin.cli import app

ROOT = Path(__file__).parents[1]


def test_every_command_and_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    documented = set(re.findall(r"`(hlq \w+|--[\w-]+|[A-Z_]+)", page))
    for name, command in typer.main.get_command(app).commands.items():
        assert f"hlq {name}" in documented
        for parameter in command.params:
            flag = parameter.opts[0]
            assert flag in documented or not flag.startswith("--")
            usual = "HLQ_" + flag[2:].upper().replace("-", "_")
            assert parameter.envvar in (None, usual, *documented)
