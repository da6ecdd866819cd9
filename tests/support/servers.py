"""Small HTTP servers on loopback: files, a mock endpoint, and a proxy that injects faults."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes


@contextmanager
def serving(respond):
    """`respond(request)` returns (status, headers, body), or None to hang up without a reply."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            seen.append(request := Request(self.command, self.path, headers, body))
            if reply := respond(request):
                status, headers, body = reply
                self.send_response(status)
                for name, value in {**headers, "Content-Length": str(len(body))}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_PATCH = do_DELETE = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", seen
        server.shutdown()


_CLIENT = httpx.Client(timeout=120, headers={"Connection": "close"})


def forward(request, url):
    headers = {k: v for k, v in request.headers.items() if k in ("authorization", "content-type")}
    reply = _CLIENT.request(
        request.method, url + request.path, headers=headers, content=request.body
    )
    _CLIENT.cookies.clear()
    return reply.status_code, {"Content-Type": reply.headers.get("content-type", "")}, reply.content
