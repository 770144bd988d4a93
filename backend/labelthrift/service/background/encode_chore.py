"""The job that fetches a project's encoder and encodes its texts, a slice of time at once."""

import logging
import os
import time

import numpy as np
from joblib import cpu_count

from labelthrift.core import logs
from labelthrift.encoders.choice import choose_encoder
from labelthrift.encoders.encoder import load_encoder
from labelthrift.service.background import chore
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.options import OFF
from labelthrift.service.settings import Settings
from labelthrift.service.store import chores, schedule
from labelthrift.service.store.database import JobKind
from labelthrift.service.store.pool_cache import delete_pool
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Encoding
from labelthrift.service.store.tables import Chore, Project

log = logging.getLogger(__name__)

NICENESS = 10
# After this long it gives way to other projects, and a round takes up the new vectors.
SLICE_SECONDS = 30
TOKENS_PER_CLAIM = 3000
WAIT_FOR_OTHERS = 3  # seconds, when all that is left is claimed by other workers
THREADS = max(cpu_count() // 2, 1)


def run(project_id: int) -> None:
    """It takes no lock. Workers claim texts in the database, so any number can run it at once."""
    os.nice(NICENESS)
    settings, store = chore.open_store(project_id)
    logs.about(project_id, f"{JobKind.ENCODE} job")
    if (begun := chores.begin(store.database, project_id, JobKind.ENCODE)) is None:
        return
    project = store.get()
    asked, known = project.asked_encoder, project.current_encoding
    if not asked or project.link is None or project.options.strategy == OFF:
        chores.finish(store.database, begun, rest=0)
        return
    try:
        if not (known and known.encoder):
            encoder = choose_encoder(project.options.encoder, project.language, project.job)
            project.encoding = store.add_to_encoding(Encoding(asked, encoder))
        _encode_slice(settings, store, project, begun)
    except Exception as error:
        if store.find() is None:  # it was purged meanwhile
            delete_pool(settings.pool_cache(project_id))
        else:
            problem = chore.note_failure(store, JobKind.ENCODE, error)
            store.add_to_encoding(Encoding(asked, problem=problem))


def _encode_slice(settings: Settings, store: ProjectStore, project: Project, begun: Chore) -> None:
    snapshot, database = Snapshot.stored(settings, store, project), store.database
    if not (snapshot and snapshot.texts and snapshot.encoding and snapshot.text_hashes):
        chores.finish(database, begun, rest=0)  # a round that is reading the project asks again
        return
    texts, pool, before = snapshot.texts, snapshot.plain_pool(), snapshot.encoding
    texts.complete(pool, (), THREADS)
    rows = snapshot.to_encode(pool, store.progress().state.queued)
    waiting = {each: row for each, row in rows.items() if each not in texts.hashes}
    per_claim = 1 + int(TOKENS_PER_CLAIM / max(pool.index.lengths.mean(), 10))
    if waiting:  # before claiming anything, since it may have to be downloaded to this machine
        load_encoder(texts.encoder, THREADS)

    started, done = time.monotonic(), 0
    while waiting and time.monotonic() - started < SLICE_SECONDS:
        if claimed := texts.store.claim(waiting, per_claim):
            texts.store.save(texts.encode(pool, np.array([waiting[it] for it in claimed]), THREADS))
            # Only now, so that an encoder which always fails is retried ever more slowly.
            chores.carry_on(database, begun, rest=0)
            done += len(claimed)
        encoded, count = texts.store.encoded(), len(waiting)
        waiting = {each: row for each, row in waiting.items() if each not in encoded}
        if len(waiting) == count:
            break
    log.info("Encoded %d texts, %d to go", done, len(waiting))

    # Order by the encoder once the work so far is encoded, and some tasks to choose from.
    is_ready = not waiting or len(rows) - len(waiting) >= len(snapshot.annotated) + per_claim
    problem = before.problem if waiting and not done else None
    after = store.add_to_encoding(Encoding(before.asked, None, problem, is_ready, len(rows)))
    if done or after != before:
        schedule.wake(database, [store.id])
    if waiting:
        chores.carry_on(database, begun, rest=0 if done else WAIT_FOR_OTHERS)
    else:
        chores.finish(database, begun, rest=0)
