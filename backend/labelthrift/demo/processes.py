"""Start a server, wait for it, and be sure that it and its children end."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from labelthrift.core.errors import LabelthriftError

START_SECONDS = 300
STOP_SECONDS = 10
QUOTED_LOG_LINES = 15


def free_port(preferred: int = 0) -> int:
    """The preferred port if it is free, or else any free one, which is what 0 asks for."""
    try:
        with socket.create_server(("127.0.0.1", preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        return free_port()


@contextmanager
def running(
    command: Sequence[str | Path], env: Mapping[str, str], log: Path, health_url: str | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command for the length of a `with` block, once any `health_url` answers."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            env=env,
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while health_url and not _answers(health_url):
            if process.poll() is not None or time.monotonic() > deadline:
                raise LabelthriftError(f"Nothing started at {health_url}. {log_tail(log)}")
            time.sleep(0.2)
        yield process
    finally:
        _end_group(process)


def log_tail(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines()[-QUOTED_LOG_LINES:]
    return "\n".join(["Its log ends:", *lines])


def _answers(url: str) -> bool:
    """Whether this address answers with success. No proxy is used, as it is a local one."""
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.HTTPError:
        return False


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """Ask the process to stop, and then kill whatever is left of it and its children."""
    try:
        with suppress(subprocess.TimeoutExpired):
            process.terminate()
            process.wait(STOP_SECONDS)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
