"""Mistakes that need no Label Studio to be noticed."""

import re
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.main

import labelthrift
from labelthrift.cli.main import COMMANDS, app_of, main
from labelthrift.demo.processes import free_port
from tests.support.deployment import Deployment

CONNECT = ["connect", "--project", 1, "--backend-url", "http://127.0.0.1:9090"]


@pytest.fixture
def commands(tmp_path):
    nowhere = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}", token="token")
    return Deployment(nowhere, tmp_path)


@pytest.mark.parametrize(
    ("arguments", "variables", "advice"),
    [
        (["serve"], {"LABEL_STUDIO_URL": ""}, "LABEL_STUDIO_URL is not set"),
        (["serve"], {"LABEL_STUDIO_URL": "localhost:8080"}, "LABEL_STUDIO_URL is not valid"),
        (["serve"], {"LABEL_STUDIO_API_KEY": ""}, "Account & Settings"),
        (["serve", "--host", "0.0.0.0"], {}, "needs a password"),
        (["serve"], {"BASIC_AUTH_PASS": "secret"}, "Set both"),
        (["worker"], {}, "REDIS_URL is not set"),
        (["worker"], {"REDIS_URL": "redis://:secret@127.0.0.1:{port}"}, "Redis does not answer"),
        (["status", "--project", 3], {}, "labelthrift connect --project 3"),
        (["status", "--project", 3], {"DATABASE_URL": "secret"}, "DATABASE_URL"),
        (
            ["status", "--project", 3],
            {"DATABASE_URL": "postgresql://user:secret@127.0.0.1:{port}/name"},
            "cannot be opened",
        ),
        ([*CONNECT, "--strategy", "best"], {}, "coverage, cost-cause, cause, closest-init-pa"),
        ([*CONNECT, "--control-share", "10"], {}, "--control-share cannot be 10"),
        ([*CONNECT, "--backend-url", "localhost:9090"], {}, "--backend-url"),
    ],
)
def test_a_mistake_exits_with_2_and_advice(commands, arguments, variables, advice):
    variables = {name: value.format(port=free_port()) for name, value in variables.items()}
    failed = commands.run(*arguments, exit_code=2, **variables)
    assert advice in failed.stderr
    assert "secret" not in failed.stderr


def test_a_busy_port_is_named(commands):
    with socket.create_server(("127.0.0.1", commands.port)):
        assert "--port" in commands.run("serve", "--port", commands.port, exit_code=2).stderr


def test_windows_is_told_what_to_use(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="2"):
        main()
    assert "WSL" in capsys.readouterr().err


def test_every_command_that_a_message_advises_has_its_required_flags():
    commands = typer.main.get_command(app_of(COMMANDS)).commands
    joined = (
        re.sub(r'(?s)""".*?"""|"\s*\n\s*f?"', "", it.read_text())
        for it in Path(labelthrift.__file__).parent.rglob("*.py")
    )
    advised = {each for text in joined for each in re.findall(r"`labelthrift ([a-z][^`]*)`", text)}
    assert len(advised) > 5
    for name, *words in map(str.split, advised):
        flags = {flag: each.required for each in commands[name].params for flag in each.opts}
        words = [word.lower() for word in words]
        given = {word for word in words if word.startswith("--") or word in flags}
        assert (
            {flag for flag, is_required in flags.items() if is_required} <= given <= flags.keys()
        ), name


def test_status_loads_no_learner_and_no_client_of_label_studio():
    code = "import sys, labelthrift.cli.projects, labelthrift.cli.status_text; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "labelthrift.reporting.status" in loaded
    assert loaded.isdisjoint({"sklearn", "scipy.sparse", "spacy", "label_studio_sdk", "alembic"})
