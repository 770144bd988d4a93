"""Without Redis, under label-studio-ml, on PostgreSQL, and installed outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from labelthrift.demo.processes import running
from tests.support.deployment import BIN, Deployment
from tests.support.postgres import running_postgres

CHECKOUT = Path(__file__).parents[2]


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


def built_wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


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


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_copy_orders_a_project_without_redis_or_a_spacy_model(
    studio, new_project, tmp_path, source
):
    environment = tmp_path / "environment"
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--compile-bytecode", "--python", environment, source(tmp_path))
    project = new_project(100)
    with Deployment(studio, tmp_path, environment / "bin" / "labelthrift") as backend:
        assert_a_submit_reorders(backend.serve(), project)
        assert backend.status(project)["tagger"] is None
    shutil.rmtree(environment)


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


def test_postgresql_can_be_the_database(studio, new_project, tmp_path):
    project = new_project(100)
    with running_postgres() as url, Deployment(studio, tmp_path, DATABASE_URL=url) as backend:
        assert_a_submit_reorders(backend.serve(), project)
        backend.disconnect(project)
    assert not list(tmp_path.rglob("*.sqlite3"))
