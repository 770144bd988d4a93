"""What released versions stored, from generated sentences, opens whole and says the same."""

import json
import sqlite3
from contextlib import ExitStack, closing
from importlib.metadata import EntryPoints

import psycopg
import pytest

from labelthrift.core import tokens
from labelthrift.core.cuts import Cuts
from labelthrift.features.recipe import EncoderId
from labelthrift.live.state import ProjectState
from labelthrift.reporting.status import project_status
from labelthrift.settings import Settings
from labelthrift.shipping.measuring import measured
from labelthrift.shipping.predict import PredictTask, predict
from labelthrift.store import server
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import FoundCuts
from tests.support.frozen import FROZEN, restore_sqlite
from tests.support.postgres import running_postgres

DATABASES = [
    "0001-sqlite",
    "0002-sqlite",
    "0004-sqlite",
    "0008-sqlite",
    "0012-sqlite",
    *(
        pytest.param(f"{number}-postgresql", marks=pytest.mark.servers)
        for number in ("0002", "0004", "0008", "0012")
    ),
]


def assert_within(old, new, path=()):
    """A later release may add keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_within(value, new[key], (*path, key))
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_within(*pair, path)
    else:
        assert new == (pytest.approx(old, abs=1e-6) if isinstance(old, float) else old), path


@pytest.fixture(scope="module", params=DATABASES)
def released(request, tmp_path_factory):
    """The settings of a restored database, and what its release said about each project."""
    folder, url = tmp_path_factory.mktemp("released"), None
    projects = json.loads((FROZEN / f"database-{request.param}.json").read_text())
    with ExitStack() as stack:
        if request.param.endswith("postgresql"):
            url = stack.enter_context(running_postgres())
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute((FROZEN / f"database-{request.param}.sql").read_text())
        else:
            restore_sqlite(request.param, folder)
        studio = projects[0]["status"]["annotators"][0]["queue_url"].partition("/projects")[0]
        settings = Settings(label_studio_url=studio, model_dir=folder, database_url=url)
        database = Database.migrated(settings)
        yield settings, [(ProjectStore(database, it["status"]["project"]), it) for it in projects]


def assert_same_answers(store, then):
    tagger = then["status"]["tagger"]
    if tagger and not tokens.find_spec(tagger):
        pytest.skip(f"{tagger} is not installed; `make tagger` installs it.")
    answers = predict(store.database, [PredictTask(**task) for task in then["tasks"]], store.id)
    assert_within(then["answers"], [each.model_dump() for each in answers])


def test_a_released_database_keeps_its_status_and_its_work(released):
    settings, projects = released
    for store, then in projects:
        server.beat(store.database, problem=None)
        status = then["status"]
        # These sentences are not stored, and each release words them afresh.
        for sentence in ("promise_reason", "f1_reason", "suggestions_reason"):
            status.pop(sentence, None)
        status.get("summary", {}).get("quality", {}).pop("text", None)
        assert_within(status, project_status(settings, store).model_dump(mode="json"))
        assert len(store.progress().state.queued) == status["queued"]
        assert set(store.progress().state.queued) <= store.progress().entries.keys()
        assert measured(settings, store).annotations == status["annotations_seen"]


def test_the_models_in_a_released_database_give_the_same_answers(released):
    for store, then in released[1]:
        assert_same_answers(store, then)


def test_a_model_keeps_its_tagger_when_new_projects_would_get_another(released, monkeypatch):
    monkeypatch.setattr(tokens, "entry_points", lambda group: EntryPoints())
    store, then = released[1][-1]
    assert then["status"]["tagger"] == "en_core_web_sm"
    assert_same_answers(store, then)


def test_projects_from_before_keep_their_learner_and_their_strategy(released):
    for store, then in released[1]:
        project = store.get()
        assert project.options.encoder == "none"
        assert project.options.strategy_for(project.job) == then["status"]["strategy"]


def test_a_project_keeps_its_encoder_and_its_vectors(tmp_path):
    """The frozen projects have no encoder, so one is written in, as 1434133 stored it."""
    restore_sqlite("0008-sqlite", tmp_path)
    encoder = {"name": "Xenova/all-MiniLM-L6-v2", "revision": "1", "weights": "onnx/model.onnx"}
    cuts = {"unspaced": False, "pairs": True, "pieces": True, "prefixes": [], "suffixes": ["s"]}
    with closing(sqlite3.connect(tmp_path / "labelthrift.sqlite3")) as file, file:
        project, recipe = file.execute("SELECT project_id, recipe FROM models").fetchone()
        recipe = json.loads(recipe) | {"encoder": encoder, "cuts": cuts, "language": "en"}
        file.execute("UPDATE models SET recipe = ?", [json.dumps(recipe)])
        found = {"cuts": cuts, "language": "en", "annotations": 24}
        chosen = {"asked": f"auto for spans in en {'0' * 24}", "encoder": encoder, "is_ready": True}
        file.execute(
            "UPDATE projects SET found_cuts = ?, encoding = ?, "
            "options = json_set(options, '$.encoder', 'auto', '$.language', 'en')",
            [json.dumps(found), json.dumps(chosen)],
        )
        query = "SELECT text_hash FROM tasks WHERE project_id = ? LIMIT 2"
        (plain,), (with_emoji,) = file.execute(query, [project])
        file.execute("UPDATE tasks SET text = '👍🏽' WHERE text_hash = ?", [with_emoji])
        file.executemany(
            "INSERT INTO vectors (project_id, kind, text_hash, items) VALUES (?, 'old', ?, 0)",
            [(project, plain), (project, with_emoji)],
        )
    store = ProjectStore(
        Database.migrated(Settings(model_dir=tmp_path, database_url=None)), project
    )
    state = ProjectState.loaded(store, tmp_path / "pool.npz")
    assert (state.recipe.encoder, state.texts.hashes) == (EncoderId(**encoder), {plain})

    # New cuts need new vectors, and `auto` must not take that for a new choice.
    store.save(found_cuts=FoundCuts(Cuts(prefixes=("un",)), "en", 48))
    assert (store.get().current_encoding, store.get().kept_encoder) == (None, EncoderId(**encoder))
