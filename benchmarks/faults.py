"""What can go wrong around a running project. Each fault ends as an operator would end it."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
from redis import Redis

from tests.support.deployment import Deployment, RedisServer
from tests.support.studio_api import Project

THEIR_VERSION = "their-model"
SPELL_SECONDS = 3


class Relay(ThreadingHTTPServer):
    """Between Label Studio and the backend. It passes each webhook on `copies` times."""

    def __init__(self, backend_url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Forward)
        self.url, self.backend = f"http://127.0.0.1:{self.server_port}", backend_url
        self.copies, self.http = 1, httpx.Client()
        Thread(target=self.serve_forever, daemon=True).start()


class _Forward(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        relay, body = self.server, self.rfile.read(int(self.headers["Content-Length"] or 0))
        answer = httpx.Response(502)
        for _ in range(relay.copies if self.path == "/webhook" else 1):
            with suppress(httpx.HTTPError):
                answer = relay.http.request(
                    self.command, relay.backend + self.path, content=body, headers={**self.headers}
                )
        with suppress(OSError):  # Label Studio waits for one second only
            self.send_response(answer.status_code)
            self.end_headers()
            self.wfile.write(answer.content)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_: object) -> None:
        pass


class Faults:
    def __init__(self, backend: Deployment, redis: RedisServer, relay: Relay, project: Project):
        self.backend, self.redis, self.relay, self.project = backend, redis, relay, project
        self.studio_changes = 0  # odd while Label Studio is down

    def kinds(self) -> dict[str, tuple[Callable[[], object], int]]:
        """With their weights in the draw."""
        return {
            "webhooks dropped": (lambda: self._webhooks(0), 4),
            "webhooks repeated": (lambda: self._webhooks(3), 4),
            "worker killed": (self._kill_worker, 4),
            "server killed": (self._kill_server, 3),
            "Redis flushed": (lambda: Redis.from_url(self.redis.url).flushall(), 4),
            "Redis restarted": (self._restart_redis, 3),
            "Label Studio restarted": (self._restart_studio, 2),
            "settings overwritten": (self._overwrite_settings, 4),
            "cache deleted": (self._delete_cache, 2),
        }

    def _webhooks(self, copies: int) -> None:
        self.relay.copies = copies
        time.sleep(SPELL_SECONDS)
        self.relay.copies = 1

    def _kill_worker(self) -> None:
        self.backend.kill_worker()
        self.backend.start_worker()

    def _kill_server(self) -> None:
        self.backend.server.kill()
        self.backend.server.wait()
        self.backend.serve()

    def _restart_redis(self) -> None:
        self.redis.stop()
        time.sleep(SPELL_SECONDS)
        self.redis.start()
        if self.backend.worker.poll() is not None:  # one that was starting found no Redis
            self.backend.start_worker()

    def _restart_studio(self) -> None:
        self.studio_changes += 1
        self.project.studio.server.stop()
        self.project.studio.server.start()
        self.studio_changes += 1

    def _overwrite_settings(self) -> None:
        self.project.change(sampling="Sequential sampling", model_version=THEIR_VERSION)

    def _delete_cache(self) -> None:
        shutil.rmtree(self.backend.settings().model_dir / "cache", ignore_errors=True)
