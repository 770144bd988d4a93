import pytest

from labelthrift.core.tokens import Tokenizer
from labelthrift.live.extra_params import extra_params_refusal, follow_extra_params
from labelthrift.managing.configure import change_options
from labelthrift.options import ProjectOptions
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import ChangedIn, Link
from tests.support.rows import set_columns


@pytest.fixture
def settings(tmp_path):
    return Settings(label_studio_url="http://studio.invalid", model_dir=tmp_path, database_url=None)


@pytest.fixture
def store(settings):
    store = ProjectStore(Database.migrated(settings), 1)
    store.ensure()
    set_columns(store, link=Link(1, ""), created_at="long ago")
    return store


def test_a_change_that_arrives_while_another_is_being_checked_is_kept(settings, store, monkeypatch):
    def change_meanwhile(_):
        change_options(settings, store, {"strategy": "coverage"}, ChangedIn.DASHBOARD)

    monkeypatch.setattr(Tokenizer, "preload", change_meanwhile)
    change_options(settings, store, {"language": "nl"}, ChangedIn.COMMAND)
    options = store.get().options
    assert (options.strategy, options.language) == ("coverage", "nl")
    assert store.history.changes()[-1].options == options


def test_extra_params_set_any_option_and_count_only_when_they_change(settings, store):
    follow_extra_params(store, '{"Control-Share": 0.3, "pre_annotate": true, "theirs": 1}')
    assert store.get().options == ProjectOptions(control_share=0.3, pre_annotate=True)
    change_options(settings, store, {"control_share": 0.2}, ChangedIn.COMMAND)
    follow_extra_params(store, {"control_share": 0.3, "pre_annotate": "auto"})
    assert store.get().options == ProjectOptions(control_share=0.2)

    follow_extra_params(store, {"warm_up": "soon", "queues": "personal"})
    assert store.get().options == ProjectOptions(control_share=0.2)
    assert '"warm_up" cannot be soon' in extra_params_refusal(store.get())
