import json
from base64 import b64decode
from types import SimpleNamespace

import pytest
from redis import Redis

from labelthrift.demo.processes import free_port
from labelthrift.service.store import chores, schedule
from labelthrift.service.store.database import Database, JobKind
from tests.support.deployment import Deployment, RedisServer, wait_for
from tests.support.frozen import FROZEN, restore_sqlite

PROJECT = SimpleNamespace(id=1)


@pytest.mark.servers
def test_rq_jobs_that_an_earlier_release_queued_are_run(tmp_path):
    """No server runs, so nothing else could have queued them. Label Studio is switched off."""
    nowhere = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}", token="token")
    with (
        RedisServer(tmp_path) as server,
        Deployment(nowhere, tmp_path, REDIS_URL=server.url) as new,
    ):
        restore_sqlite("0002-sqlite", new.settings().model_dir)
        database, redis = Database.migrated(new.settings()), Redis.from_url(server.url)
        schedule.wake(database, [PROJECT.id])
        for lane in (JobKind.MEASURE, JobKind.REFIT):
            chores.request(database, PROJECT.id, lane)
        for key, encoded in json.loads((FROZEN / "redis-0002.json").read_text()).items():
            fields = {name: b64decode(value) for name, value in encoded.items()}
            assert fields["description"].startswith(b"labelthrift.jobs.")
            redis.hset(key, mapping=fields)
            redis.rpush(b"rq:queue:" + fields["origin"], key.removeprefix("rq:job:"))

        def is_done(lane):
            chore = chores.find(database, PROJECT.id, lane)
            return chore.done == chore.wanted

        new.start_worker()
        wait_for(lambda: is_done(JobKind.MEASURE) and is_done(JobKind.REFIT), new.log.read_text)
        assert "does not answer" in wait_for(lambda: new.store(PROJECT).get().error, "the round")
    assert "Traceback" not in new.log.read_text()
