"""A hub of our own, since the real one cannot be made to fail."""

import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os import environ
from threading import Thread

import pytest

from labelthrift.encoders.files import folder_of
from tests.support.frozen import FROZEN
from tests.support.team import small_encoder

PIN = """
from labelthrift.encoders.files import folder_of
from labelthrift.encoders.hub import EncoderError
from labelthrift.encoders.pinning import pin
try:
    print(folder_of(pin("some/bert")))
except EncoderError as error:
    print(error)
"""


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        content = self.server.files[name].read_bytes() if name in self.server.files else b""
        self.send_response(self.server.answers.get(name, 200 if content else 404))
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{name.replace(".", "-")}"')
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content * (self.command == "GET"))

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    def pinned():
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        quick = "import time; time.sleep = lambda _: None"  # the client's pauses between tries
        return subprocess.check_output(
            [sys.executable, "-c", quick + PIN], env=environ | own, text=True
        )

    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.files = {each.name: each for each in (FROZEN / "encoder-bert").iterdir()}
        server.files["tokenizer.json"] = folder_of(small_encoder()) / "tokenizer.json"
        server.answers, server.pinned = {}, pinned
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_hub_that_fails_is_no_missing_file_and_is_not_needed_twice(hub):
    for name in ("modules.json", "model.safetensors"):
        hub.answers = {name: 503}
        assert re.search("some/bert could not be fetched .* answered 503. Try again", hub.pinned())
    hub.answers = {}
    assert (built := hub.pinned()).strip().endswith("layers-1-3")
    hub.shutdown()
    hub.server_close()
    assert hub.pinned() == built
