"""The pages with no process behind them, and a mock Label Studio that only lists projects."""

import json
import re
import threading
from contextlib import contextmanager

import uvicorn

from hlq_ls_plugin.demo.servers import free_port
from tests.support.proxy import until
from tests.support.servers import serving


@contextmanager
def mock_studio(titles):
    """`titles` maps project ids to titles, and may change. Yields the address and the requests."""

    def respond(request):
        listed = [{"id": i, "title": title, "task_number": 1800} for i, title in titles.items()]
        path, body = request.path.partition("?")[0].rstrip("/"), None
        if path == "/api/projects" and not re.search(r"page=(?!1\b)", request.path):
            body = {"count": len(listed), "results": listed}
        elif path == "/api/ml":
            body = []
        for project in listed:
            body = project if path == f"/api/projects/{project['id']}" else body
        headers = {"Content-Type": "application/json"}
        return (404, headers, b"{}") if body is None else (200, headers, json.dumps(body).encode())

    with serving(respond) as started:
        yield started


@contextmanager
def listening(app):
    """Yields the app's address. Its supervisor does not run, so no project is started."""
    config = uvicorn.Config(app, port=free_port(), lifespan="off", log_level="warning")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    until(lambda: server.started)
    try:
        yield f"http://127.0.0.1:{config.port}"
    finally:
        server.should_exit = True
        thread.join()
