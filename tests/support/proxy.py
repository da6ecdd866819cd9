"""Watching, and interfering with, what a campaign asks of the real test server."""

import time
from contextlib import contextmanager

from tests.support.servers import forward, serving


def is_conversion(request):
    return "predictions_to_annotations" in request.path


@contextmanager
def watched(site, before=lambda request: None, after=lambda request: None, token=None):
    """Reach the server through a proxy that calls back around each request.

    If `before` returns a reply, the server never sees the request.
    """

    def respond(request):
        reply = before(request) or forward(request, site.login.url)
        after(request)
        return reply

    with serving(respond) as (url, seen):
        site.connect(url, token)
        yield seen


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.3)
