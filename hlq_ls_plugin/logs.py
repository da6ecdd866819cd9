"""Where the commands send the log."""

import logging

PLAIN = "%(message)s"
SERVER = "%(asctime)s %(levelname)s %(processName)s: %(message)s"


def log_to_stderr(layout: str) -> None:
    """Only our own lines: those of the HTTP libraries would name every request."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(layout))
    log = logging.getLogger("hlq_ls_plugin")
    log.handlers = [handler]
    log.setLevel(logging.INFO)
