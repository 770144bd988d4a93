"""What can go wrong around a running project. Each fault ends as an operator would end it."""

import os
import shutil
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread

import httpx
from redis import Redis
from sqlalchemy import update

from benchmarks.trial import studio_pid
from labelthrift.demo.local_studio import DATABASE_FILE
from labelthrift.store.tables import StoredModel
from tests.support.accidents import restored_afterwards
from tests.support.deployment import Deployment, RedisServer
from tests.support.studio_api import Project

THEIR_VERSION = "their-model"
SPELL_SECONDS = 1
DAMAGED = b"PK\3\4"  # the start of a zip file, and no more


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
        self.restores = 0
        self.submitting = Lock()  # so that each Submit is clearly before or after a restore
        self.saved: dict[int, dict] = {}  # the annotations that Label Studio should have
        # The periods in which a fault kept an LLM's replies from being stored, or undid that.
        self.losses: list[tuple[float, float]] = []

    def kinds(self) -> dict[str, tuple[Callable[[], object], int]]:
        """With their weights in the draw."""
        return {
            "webhooks dropped": (lambda: self._webhooks(0), 30),
            "webhooks repeated": (lambda: self._webhooks(3), 30),
            "worker killed": (self._kill_worker, 4),
            "server killed": (self._kill_server, 3),
            "Redis flushed": (lambda: Redis.from_url(self.redis.url).flushall(), 40),
            "Redis restarted": (self._restart_redis, 3),
            "Label Studio restarted": (self._restart_studio, 1),
            "Label Studio frozen": (self._freeze_studio, 10),
            "Label Studio restored": (self._restore_studio, 5),
            "our database restored": (self._restore_ours, 2),
            "settings overwritten": (self._overwrite_settings, 30),
            "cache deleted": (self._delete_cache, 8),
            "index damaged": (self._damage_index, 8),
            "model damaged": (self._damage_model, 20),
            "disk full": (self._fill_disk, 6),
        }

    @contextmanager
    def _losing(self) -> Iterator[None]:
        since = time.time()
        yield
        self.losses.append((since, time.time()))

    def _webhooks(self, copies: int) -> None:
        self.relay.copies = copies
        time.sleep(SPELL_SECONDS)
        self.relay.copies = 1

    def _kill_worker(self) -> None:
        with self._losing():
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

    def _freeze_studio(self) -> None:
        """It then accepts connections, and answers none."""
        pid = studio_pid()
        os.kill(pid, signal.SIGSTOP)
        time.sleep(SPELL_SECONDS)
        os.kill(pid, signal.SIGCONT)

    def _restore_studio(self) -> None:
        path = self.project.studio.server.folder / "label-studio" / DATABASE_FILE
        with ExitStack() as backup:
            with self.submitting:
                backup.enter_context(restored_afterwards(path))
                saved = dict(self.saved)
            time.sleep(3 * SPELL_SECONDS)
            with self.submitting:
                backup.close()
                self.saved = saved
                self.restores += 1

    def _restore_ours(self) -> None:
        database = self.backend.settings().model_dir / "labelthrift.sqlite3"
        with self._losing(), restored_afterwards(database):
            time.sleep(3 * SPELL_SECONDS)
            self.backend.kill_worker()
            self.backend.server.kill()
            self.backend.server.wait()
        self.backend.start_worker().serve()

    def _damage_index(self) -> None:
        with suppress(FileNotFoundError):
            self.backend.settings().pool_cache(self.project.id).write_bytes(DAMAGED)

    def _damage_model(self) -> None:
        with self.backend.database.transaction() as session:
            session.execute(update(StoredModel).values(arrays=DAMAGED))

    def _fill_disk(self) -> None:
        """The one that holds our database and our cache."""
        filler = self.backend.settings().model_dir / "filler"
        with self._losing():
            with suppress(OSError), filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(2**20))
            time.sleep(SPELL_SECONDS)
            filler.unlink()
