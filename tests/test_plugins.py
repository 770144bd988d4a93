"""A package outside labelthrift adds a strategy and a learner. It is in tests/plugin."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from labelthrift.demo.sentences import generate
from tests.support.dashboard import Dashboard
from tests.support.deployment import BIN, Deployment
from tests.support.labelled_files import write_jsonl

PLUGIN = {"PYTHONPATH": str(Path(__file__).parent / "plugin")}


def run(*arguments, env=os.environ):
    """In a new process, since entry points are read once."""
    command = [BIN / "labelthrift", *map(str, arguments)]
    done = subprocess.run(command, env={**env, **PLUGIN}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_both_run_in_a_simulation(sentences, tmp_path):
    file = write_jsonl(tmp_path / "texts.jsonl", sentences[:200])
    flags = (
        "--strategy",
        "shortest-first",
        "--seeds",
        1,
        "--labels",
        40,
        "--encoder",
        "none",
        "--json",
    )
    found = json.loads(run("simulate", file, "--job", "spans", *flags))
    (only,) = found["runs"]
    lengths = [len(sentences[task].text) for task in only["selected"]]
    assert found["learner"] == "memory"
    assert sum(lengths[20:]) < 0.8 * sum(lengths[:20])
    assert only["curve"][-1]["f1"] > 0


@pytest.mark.slow
def test_both_run_in_a_live_round_and_on_the_dashboard(studio, new_project, chromium, tmp_path):
    project = new_project(60)
    project.label(25)
    with Deployment(studio, tmp_path, BASIC_AUTH_USER="a", BASIC_AUTH_PASS="b") as backend:
        backend.env |= PLUGIN
        flags = "--project", project.id, "--backend-url", backend.serve().url
        run("connect", *flags, "--strategy", "shortest-first", "--encoder", "none", env=backend.env)
        backend.settled(project, state="ordering", strategy="shortest-first", learner="memory")
        assert project.next_task() == project.queue()[0]
        assert any(backend.live_spans(project, [each.text for each in generate(10)]))

        dashboard = Dashboard(chromium, backend)
        dashboard.page.goto(f"/dashboard/projects/{project.id}/settings")
        dashboard.shows("#forms", "The quickest task first.")
        dashboard.page.goto(f"/dashboard/projects/{project.id}/activity")
        dashboard.shows("#state", "The learner is memory")
        dashboard.page.context.close()
