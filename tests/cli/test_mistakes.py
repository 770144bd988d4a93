"""Mistakes that need no Label Studio to be noticed."""

import socket
from types import SimpleNamespace

import pytest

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
