"""A loopback upstream that does whatever a test's function tells it to."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from looptape import MockServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append(self)
        self.server.act(self)

    do_GET = do_POST

    def answer(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.begin(status, **{"content_type": "application/json", "content_length": len(data), **headers})
        self.wfile.write(data)

    def begin(self, status=200, **headers):
        self.send_response(status)
        for name, value in (headers or {"content_type": "text/event-stream", "transfer_encoding": "chunked"}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, *_):
        pass


@contextmanager
def upstream(act, tls=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.act, server.seen = act, []
    server.url = f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


@contextmanager
def recording(path, replies, record="all", **options):
    """Record from a scripted server, which the recorder has as `provider`."""
    with MockServer(replies) as provider, MockServer(path, record=record, upstream=provider.url, **options) as server:
        server.provider = provider
        yield server
