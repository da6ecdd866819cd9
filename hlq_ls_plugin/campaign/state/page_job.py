"""What a lead has asked of `hlq serve` on its pages."""

from typing import Literal

from hlq_ls_plugin.campaign.state.records import Record


class PageJob(Record):
    """Unlike other records it is not the writer's: the pages put it, so that a process starts."""

    job: Literal["", "run", "undo"] = ""
    result: str = ""  # of the latest undo
