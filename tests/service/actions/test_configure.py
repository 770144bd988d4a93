import pytest

from labelthrift.core.tokens import Tokenizer
from labelthrift.service.actions.configure import change_options
from labelthrift.service.settings import Settings
from labelthrift.service.store.database import Database
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Link, Source


@pytest.fixture
def settings(tmp_path):
    return Settings(label_studio_url="http://studio.invalid", model_dir=tmp_path, database_url=None)


@pytest.fixture
def store(settings):
    store = ProjectStore(Database.migrated(settings), 1)
    store.ensure()
    store.update(link=Link(1, ""), created_at="long ago")
    return store


@pytest.mark.xfail(strict=True)
def test_a_change_that_arrives_while_another_is_being_checked_is_kept(settings, store, monkeypatch):
    def change_meanwhile(_):
        change_options(settings, store, {"strategy": "coverage"}, Source.DASHBOARD)

    monkeypatch.setattr(Tokenizer, "check", change_meanwhile)
    change_options(settings, store, {"language": "nl"}, Source.COMMAND)
    options = store.get().options
    assert (options.strategy, options.language) == ("coverage", "nl")
    assert store.history.changes()[-1].options == options
