"""Without Redis, under label-studio-ml, and installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from uv import find_uv_bin

from labelthrift.demo.processes import running
from labelthrift.demo.sentences import generate
from tests.support.deployment import BIN, Deployment, RedisServer

CHECKOUT = Path(__file__).parents[2]
LABEL_TEXTS = """
import json, sys
from labelthrift.model import load
import spacy

def no_pickle(event, _):
    assert event != "pickle.find_class"

sys.addaudithook(no_pickle)
found = load(sys.argv[1]).predict(sys.argv[2:])
print(json.dumps([[[it.start, it.end, it.label] for it in each.spans] for each in found]))
"""


def assert_a_submit_reorders(backend, project):
    project.label(19)
    assert backend.connect(project, "--control-share", 0)["state"] == "warming-up"
    random_order = project.queue()
    assert project.next_task() == random_order[0]
    project.submit(random_order[0])
    backend.settled(project, state="ordering", annotations_seen=20)
    assert project.queue()[:3] != random_order[1:4]
    assert project.next_task() == project.queue()[0]


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True)


def git_url(folder):
    """A repository of the working tree, so that uncommitted changes are tested too."""
    repository = folder / "repository"
    shutil.copytree(CHECKOUT / "backend", repository / "backend")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *arguments], check=True)
    return f"git+{repository.as_uri()}"


@pytest.mark.slow
def test_an_installed_copy_orders_a_project_and_loads_a_model_from_elsewhere(
    studio, backend, new_project, tmp_path
):
    """It has no Redis and no spaCy model."""
    environment = tmp_path / "environment"
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--python", environment, git_url(tmp_path))
    project = new_project(100)
    with Deployment(studio, tmp_path, environment / "bin" / "labelthrift") as installed:
        assert_a_submit_reorders(installed.serve(), project)
        assert installed.status(project)["tagger"] is None
        page = httpx.get(f"{installed.url}/dashboard/static/refresh.js")
        assert page.status_code == httpx.get(f"{installed.url}/dashboard/").status_code == 200

    other, texts = new_project(25), [each.text for each in generate(50, seed=3)]
    other.label(25)
    backend.connect(other)
    backend.run("export-model", "--project", other.id, "--out", tmp_path / "model")
    script = [environment / "bin" / "python", "-c", LABEL_TEXTS, tmp_path / "model", *texts]
    assert json.loads(subprocess.check_output(script)) == backend.live_spans(other, texts)
    shutil.rmtree(environment)


@pytest.mark.slow
def test_the_adapter_reorders_a_project_when_started_by_label_studio_ml(
    studio, new_project, tmp_path
):
    (tmp_path / "model.py").write_text("from labelthrift.ml import LabelthriftBackend\n")
    project = new_project(100)
    with Deployment(studio, tmp_path) as backend:
        env = backend.env | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        init = [
            BIN / "label-studio-ml",
            "init",
            "thrift",
            "--script",
            "model.py:LabelthriftBackend",
        ]
        subprocess.run(init, env=env, cwd=tmp_path, check=True)
        start = [
            BIN / "label-studio-ml",
            "start",
            "thrift",
            "--host",
            "127.0.0.1",
            "-p",
            backend.port,
        ]
        backend.enter_context(
            running(list(map(str, start)), env, backend.log, f"{backend.url}/health")
        )
        assert_a_submit_reorders(backend, project)
        (model,) = project.backends()
        answer = project.call("POST", f"/api/ml/{model['id']}/predict/test", random="true")
        assert answer["response"][0]["model_version"] == "labelthrift-model"


@pytest.mark.slow
def test_a_project_is_ordered_without_forking_as_on_macos(studio, new_project, tmp_path):
    """Its password is not ASCII, which Label Studio and browsers send in different ways."""
    variables = {
        "BASIC_AUTH_USER": "zoë",
        "BASIC_AUTH_PASS": "voilà-密码",
        "LABELTHRIFT_NO_FORK": "1",
    }
    project = new_project(5)
    with (
        RedisServer(tmp_path) as redis,
        Deployment(studio, tmp_path, REDIS_URL=redis.url, **variables) as backend,
    ):
        backend.start_worker().serve()
        assert backend.connect(project)["queued"] == 5
        as_a_browser = httpx.get(f"{backend.url}/metrics", auth=backend.settings().basic_auth)
        assert as_a_browser.is_success
        assert "Traceback" not in backend.log.read_text()
