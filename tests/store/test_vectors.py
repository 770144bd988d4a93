"""Vectors in the database, and their copy on a worker's disk."""

from contextlib import nullcontext

import numpy as np
import pytest

from labelthrift.features.recipe import EncoderId, Recipe
from labelthrift.settings import Settings
from labelthrift.store import vectors
from labelthrift.store.database import Database
from labelthrift.store.pool_cache import current_table
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import ChangedIn, Encoding
from labelthrift.store.vectors import VectorStore
from tests.support.postgres import running_postgres


@pytest.fixture(
    scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)]
)
def database(request, tmp_path_factory):
    with running_postgres() if request.param == "postgresql" else nullcontext() as url:
        yield Database.migrated(
            Settings(model_dir=tmp_path_factory.mktemp("vectors"), database_url=url)
        )


@pytest.fixture
def store(database):
    ProjectStore(database, 1).erase()
    ProjectStore(database, 1).ensure()
    return VectorStore(database, 1, Recipe(encoder=EncoderId("any", "1", "")))


def codes(value, items):
    return np.full((items, 4), value, np.int8)


def test_workers_claim_different_texts_and_take_over_those_of_a_killed_one(store, monkeypatch):
    assert sorted(store.claim([1, 2, 3, 4], 2)) == [1, 2]
    assert sorted(store.claim([1, 2, 3, 4], 5)) == [3, 4]
    store.save({1: codes(1, 2)})
    assert store.claim([1, 2, 3, 4], 5) == []
    monkeypatch.setattr(vectors, "CLAIM_SECONDS", -1)
    assert sorted(store.claim([1, 2, 3, 4], 5)) == [2, 3, 4]


def test_nothing_is_stored_for_a_project_that_was_purged_meanwhile(store):
    store.claim([1], 1)
    ProjectStore(store.database, 1).erase()
    store.save({1: codes(1, 2)})
    assert (store.encoded(), store.claim([2], 1)) == (set(), [])


@pytest.mark.parametrize("damaged", ["pool.vectors", "pool.vector-rows.npz"])
def test_the_copy_grows_survives_damage_and_drops_a_deleted_text(store, tmp_path, damaged):
    def first_values(hashes):
        table, firsts = current_table(tmp_path / "pool.npz", store, hashes)
        return len(table), {each: table[row, 0] for each, row in firsts.items()}

    store.save({1: codes(10, 2), 2: codes(20, 3), 3: codes(30, 1)}, claimed=False)
    assert first_values({2}) == (3, {2: 20})
    assert first_values({1, 2, 3}) == (6, {1: 10, 2: 20, 3: 30})
    (tmp_path / damaged).write_bytes(b"cut")
    assert first_values({1, 2, 3}) == (6, {1: 10, 2: 20, 3: 30})
    assert first_values({1, 3}) == (3, {1: 10, 3: 30})


def test_a_late_or_failed_worker_undoes_nothing_and_none_forgets_the_choice(store):
    project = ProjectStore(store.database, 1)
    asked, first = project.find().asked_encoder, EncoderId("any", "1", "")
    project.add_to_encoding(Encoding(asked, first, is_ready=True, wanted=9))
    project.add_to_encoding(Encoding(asked, EncoderId("any", "2", "")))
    project.add_to_encoding(Encoding(asked, problem="No hub"))
    assert project.add_to_encoding(Encoding("an earlier choice", problem="Old")) is None
    assert project.find().current_encoding == Encoding(asked, first, "No hub", True, 9)
    for option in ("none", "auto"):
        project.change_options({"encoder": option}, ChangedIn.COMMAND)
    assert project.find().current_encoding is None
