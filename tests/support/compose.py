"""The files in docker/, as Compose itself reads them."""

import json
import os
import re
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.deployment import BIN

DOCKER = Path(__file__).parents[2] / "docker"
EXAMPLE = DOCKER / ".env.example"


def compose_config(name, **variables):
    program = shutil.which("docker-compose", path=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    if program is None:
        pytest.skip("docker-compose is missing. `make test` installs it where there is conda.")
    command = [program, "-f", DOCKER / name, "--env-file", EXAMPLE, "config", "--format", "json"]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def filled_in():
    """The example's blanks, as its comments ask."""
    blanks = re.findall(r"^(\w+)=$", EXAMPLE.read_text(), re.MULTILINE)
    needed = (name for name in blanks if not name.endswith(("_URL", "_ORIGIN", "_HOSTS")))
    return {name: secrets.token_hex(20) for name in needed} | {
        "LABEL_STUDIO_URL": "http://host.docker.internal:8080",
        "LABEL_STUDIO_USERNAME": "owner@example.invalid",
    }


def services(name):
    done = compose_config(name, **filled_in())
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def image_commands():
    """The Dockerfile's entry point, its default arguments, and its health check."""
    text = (DOCKER / "Dockerfile").read_text()
    starts = "^ENTRYPOINT", "^CMD", "^ +CMD"
    return [json.loads(re.search(f"{it} (.*)", text, re.MULTILINE)[1]) for it in starts]
