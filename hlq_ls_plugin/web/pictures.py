"""The tasks' images on the pages. A browser is only ever given hlq's own thumbnail."""

import base64
import time
from collections.abc import Collection
from functools import lru_cache
from urllib.parse import urlsplit

from hlq_ls_plugin.campaign.options import names_in
from hlq_ls_plugin.campaign.state.records import Settings
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.reporting import previews
from hlq_ls_plugin.reporting.findings import Findings
from hlq_ls_plugin.reporting.results import ShownTask
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.media import Media

REPORT_SECONDS = 30  # for all the images of a file

_media = lru_cache(maxsize=16)(Media)  # making one can take longer than a page does


class Pictures:
    """Opening a page fetches only from Label Studio and from the hosts of --allow-hosts."""

    def __init__(
        self, store: Store, findings: Findings, studio: Studio | None, browser_url: str
    ) -> None:
        """Without a `studio`, there are only the thumbnails that the run has stored."""
        examples = [*findings.suspects, *(e for each in findings.clusters for e in each.examples)]
        self._stored = {example.task: example.image for example in examples if example.image}
        allowed = names_in(store.get(Settings).accepted.given.get("allow_hosts", "").lower())
        self._studio, self._allowed = studio, tuple(allowed)
        own = [urlsplit(url).netloc for url in (studio.url, browser_url)] if studio else []
        self._hosts: Collection[str] = {*allowed, *own}
        self._deadline = time.monotonic() + REPORT_SECONDS

    def has(self, task: ShownTask) -> bool:
        may_fetch = self._studio and task.image and previews.is_held_by(task.image, self._hosts)
        return task.id in self._stored or bool(may_fetch)

    def jpeg(self, task: ShownTask) -> bytes | None:
        if task.id in self._stored:
            return base64.b64decode(self._stored[task.id])
        if self._studio and task.image and self.has(task):
            return previews.thumbnail(_media(self._studio, self._allowed), task.id, task.image)
        return None

    def inline(self, task: ShownTask) -> str | None:
        """As a data address, for a file."""
        if task.id not in self._stored and time.monotonic() < self._deadline:
            self._stored[task.id] = base64.b64encode(self.jpeg(task) or b"").decode()
        return (found := self._stored.get(task.id)) and f"data:image/jpeg;base64,{found}"
