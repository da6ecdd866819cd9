"""Messages name commands between backticks. This makes them work as they are printed."""

import re
import shlex
from collections.abc import Mapping

COMMAND = re.compile(r"`hlq (?!demo|simulate)(?P<verb>\w+)(?P<rest>[^`]*)`(?P<alone> alone)?")


def with_flags(text: str, flags: Mapping[str, object]) -> str:
    """`text`, with each of `flags` added to the commands that take it and lack it."""

    def completed(found: re.Match[str]) -> str:
        takes_project = found["verb"] != "serve" and not found["alone"]
        added = [
            f" {flag} {shlex.quote(str(value))}"
            for flag, value in flags.items()
            if flag not in found["rest"].split() and (takes_project or flag != "--project")
        ]
        return f"`hlq {found['verb']}{''.join(added)}{found['rest']}`{found['alone'] or ''}"

    return COMMAND.sub(completed, text)
