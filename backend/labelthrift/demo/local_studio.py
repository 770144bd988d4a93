"""A throw-away Label Studio on loopback. It pins many packages, so it has its own environment."""

import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from uv import find_uv_bin

from labelthrift.core.errors import LabelthriftError
from labelthrift.demo.processes import running

VERSION = "1.23.2"
# With later ones, which older releases allow, Label Studio cannot revoke a token.
PYJWT = "pyjwt<2.14"
# Those that Label Studio runs on. uv finds one, or downloads it.
PYTHONS = ">=3.11,<3.14"
USERNAME = "admin@example.invalid"
DATABASE_FILE = "label_studio.sqlite3"
STUDIO_ENV = {
    # No analytics, version check or error reports leave the machine.
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    # The backend is on a local address.
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
    # Only a legacy token can be chosen on the command line.
    "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true",
}


@dataclass(frozen=True)
class LocalStudio:
    """Where a throw-away Label Studio listens, and how to sign in to it."""

    port: int
    password: str = field(default_factory=lambda: secrets.token_hex(6), repr=False)
    token: str = field(default_factory=lambda: secrets.token_hex(20), repr=False)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


def install_studio(say: Callable[[str], object], version: str = VERSION) -> Path:
    """Install Label Studio into the user's cache, once, with an empty database that is migrated."""
    home = user_cache_path("labelthrift", ensure_exists=True) / f"label-studio-{version}"
    with FileLock(f"{home}.lock"):
        if not ((home / "ready").exists() and (home / "bin" / "python").exists()):
            say(f"Installing Label Studio {version} in {home}. It takes a few minutes, once.")
            shutil.rmtree(home, ignore_errors=True)
            uv = find_uv_bin()
            python = sys.executable if sys.version_info < (3, 14) else PYTHONS
            _run([uv, "venv", "--python", python, home])
            _run([uv, "pip", "install", "--python", home, f"label-studio=={version}", PYJWT])
            # Even `version` migrates the database, and it then exits.
            migrate: list[str | Path] = [home / "bin" / "label-studio", "version"]
            _run([*migrate, "--data-dir", home / "empty"], _environment(home / "empty"))
            (home / "ready").touch()
    return home


def running_studio(
    home: Path, folder: Path, studio: LocalStudio, **variables: str
) -> AbstractContextManager[object]:
    """Run a Label Studio for the length of a `with` block, with its data in this folder."""
    data = folder / "label-studio"
    if not data.exists():
        data.mkdir()
        shutil.copy(home / "empty" / DATABASE_FILE, data)
    command: list[str | Path] = [
        *(home / "bin" / "label-studio", "start", "--no-browser", "--data-dir", data),
        *("--internal-host", "127.0.0.1", "--port", str(studio.port), "--username", USERNAME),
        *("--password", studio.password, "--user-token", studio.token),
    ]
    env = _environment(data) | variables
    return running(command, env, folder / "label-studio.log", f"{studio.url}/health")


def _environment(data: Path) -> dict[str, str]:
    """The variables for Label Studio.

    Little is inherited: a variable meant for a real Label Studio could reach its data.
    """
    inherited = {name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ}
    return inherited | STUDIO_ENV | {"LABEL_STUDIO_BASE_DATA_DIR": str(data)}


def _run(command: list[str | Path], env: dict[str, str] | None = None) -> None:
    """Run one step of the installation, and quote its errors if it fails."""
    finished = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if finished.returncode:
        raise LabelthriftError(
            "Label Studio could not be installed. Check that PyPI can be reached, and try again.\n"
            + finished.stderr[-2000:]
        )
