"""Freeze what this release stores, so that every later release can be tested against it.

    python -m tests.frozen.freeze DATABASE_FORMAT MODEL_FORMAT

It runs a real Label Studio, Redis and PostgreSQL. The texts and their labels are generated.
"""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from labelthrift.service.actions.review import choose_annotation, confirm_task, redo_tasks

from labelthrift.core.questions import TaskType
from labelthrift.demo.samples import SAMPLES, task_data
from labelthrift.model import load
from tests.support.deployment import Deployment, RedisServer
from tests.support.frozen import FROZEN
from tests.support.kinds import Classified, Linked, Typed
from tests.support.postgres import running_postgres
from tests.support.studio_api import StudioApi
from tests.support.studio_server import StudioServer

TASKS, LABELLED, UNSEEN = 30, 24, 6
# This one of the projects also gets a lead, a manager's decisions, and tasks that wait for a redo.
REVIEWED = 4
# The language "xx" has no spaCy model, which keeps the exported folders small.
PROJECTS = [
    (TaskType.SPANS, None, "--language xx --strategy coverage --control-share 1"),
    (TaskType.CHOICES, Classified, "--language xx --per-second --warm-up 20 --pre-annotate"),
    (TaskType.TYPING, Typed, "--language xx --warm-up 20 --queues personal"),
    (TaskType.RELATIONS, Linked, "--language xx --warm-up 20 --no-timing-from 2020-01-01"),
    (TaskType.SPANS, None, "--language xx --control-share 0"),
    (TaskType.SPANS, None, "--language en --re-check"),
]


def worked_project(studio, backend, job, kind, flags, is_reviewed):
    """Returns the project, and what the release says about it."""
    sentences = SAMPLES[job].sentences(TASKS + UNSEEN)
    project = studio.new_project(sentences[:TASKS], SAMPLES[job].config, kind=kind)
    backend.connect(project, *flags.split())
    with backend.worker_held():
        project.label(LABELLED)
    backend.settled(project, annotations_seen=LABELLED, state="ordering")
    if is_reviewed:
        review(studio, backend, project)
    backend.settled(project, measuring=False)
    tasks = [{"data": task_data(each, job)} for each in sentences[TASKS:]]
    body = {"project": str(project.id), "tasks": tasks}
    answers = httpx.post(f"{backend.url}/predict", json=body, timeout=60).json()["results"]
    return project, {"tasks": tasks, "answers": answers}


def review(studio, backend, project):
    colleague = studio.sign_up("colleague")
    lead = studio.sign_up("lead")
    disputed, checked, confirmed, *to_redo = list(project.sentences)[:5]
    chosen = project.submit(disputed, colleague, result=[])
    project.submit(checked, lead)
    backend.configure(project, "--lead", lead.email)
    store = backend.store(project)
    choose_annotation(store, disputed, chosen["id"])
    confirm_task(store, confirmed)
    redo_tasks(store, to_redo)
    backend.settled(project, annotations_seen=LABELLED + 2)


def freeze_model(backend, project, job, folder):
    backend.run("export-model", "--project", project.id, "--out", folder)
    (folder / "README.md").unlink()
    sentences = SAMPLES[job].sentences(TASKS + UNSEEN)[TASKS - UNSEEN :]
    texts = [each.text for each in sentences]
    given = [[(span.start, span.end) for span in each.spans] for each in sentences]
    predictions = list(map(asdict, load(folder).predict(texts, given)))
    expected = {"texts": texts, "given": given, "predictions": predictions}
    write_json(folder / "expected.json", expected)


def freeze_database(studio, name, model_format, **variables):
    with (
        TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as redis,
        Deployment(studio, Path(folder), REDIS_URL=redis.url, **variables) as backend,
    ):
        backend.start_worker().serve()
        worked = [
            worked_project(studio, backend, *kind, is_reviewed=place == REVIEWED)
            for place, kind in enumerate(PROJECTS)
        ]
        if model_format:
            for job, (project, _) in zip(TaskType, worked, strict=False):
                freeze_model(backend, project, job, FROZEN / f"model-{model_format}-{job}")
        (model,) = worked[0][0].backends()
        asked = {"project": worked[0][0].id, "url": backend.url}
        asked["extra_params"] = {"strategy": "entropy"}
        studio.call("PATCH", f"/api/ml/{model['id']}", asked)
        for project, _ in worked:
            backend.settled(project, measuring=False)
        with backend.worker_held():  # so that no round comes between a status and the dump
            for project, said in worked:
                said["status"] = backend.status(project)
            (FROZEN / f"{name}.sql").write_text(dump(backend))
        write_json(FROZEN / f"{name}.json", [said for _, said in worked])


def dump(backend):
    if url := backend.variables.get("DATABASE_URL"):
        command = ["pg_dump", "--inserts", "--no-owner", url]
        lines = subprocess.check_output(command, text=True).splitlines()
        return "".join(f"{line}\n" for line in lines if line and not line.startswith(("--", "\\")))
    with closing(sqlite3.connect(backend.settings().model_dir / "labelthrift.sqlite3")) as file:
        return "".join(f"{line}\n" for line in file.iterdump())


def write_json(path, value):
    path.write_text(json.dumps(value) + "\n")


def main(database_format, model_format):
    with TemporaryDirectory() as folder, StudioServer(Path(folder)) as server:
        studio, name = StudioApi(server), f"database-{database_format}"
        freeze_database(studio, f"{name}-sqlite", model_format)
        with running_postgres() as url:
            freeze_database(studio, f"{name}-postgresql", None, DATABASE_URL=url)


if __name__ == "__main__":
    main(*sys.argv[1:])
