"""A team's own ML backend. It marks the first word of every text."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tests.support.studio_api import region

VERSION = "first-words-2"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({"status": "UP"})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        texts = (
            [task["data"]["text"] for task in request["tasks"]] if self.path == "/predict" else []
        )
        results = [{"result": [region(text, 0, text.index(" "), "test")]} for text in texts]
        self.answer({"model_version": VERSION, "results": results})

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def their_backend(handler=Handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
