"""The chore that fetches a project's encoder and encodes its texts, a slice of time at once."""

import logging
import os
import time
from dataclasses import replace

import numpy as np

from labelthrift.core import logs
from labelthrift.encoders.choice import choose_encoder
from labelthrift.encoders.encoder import load_encoder
from labelthrift.service.background import chore
from labelthrift.service.live.encoded import asked_encoder, current_encoding
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.options import OFF
from labelthrift.service.settings import Settings
from labelthrift.service.store import chores, schedule
from labelthrift.service.store.database import Lane
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Encoding
from labelthrift.service.store.tables import Chore, Project

log = logging.getLogger(__name__)

NICENESS = 10
# After this long it gives way to other projects, and a round takes up the new vectors.
SLICE_SECONDS = 30
TOKENS_PER_CLAIM = 3000
WAIT_FOR_OTHERS = 3  # seconds, when all that is left is claimed by other workers
THREADS = max((os.cpu_count() or 1) // 2, 1)


def run(project_id: int) -> None:
    """It takes no lock. Workers claim texts in the database, so any number can run it at once."""
    os.nice(NICENESS)
    settings, store = chore.open_store(project_id)
    logs.about(project_id, f"{Lane.ENCODE} job")
    if (begun := chores.begin(store.database, project_id, Lane.ENCODE)) is None:
        return
    project = store.get()
    asked = asked_encoder(project, project.job)
    if not asked or project.link is None or project.options.strategy == OFF:
        chores.finish(store.database, begun, rest=0)
        return
    known = current_encoding(project, project.job)
    try:
        encoder = known and known.encoder
        encoder = encoder or choose_encoder(project.options.encoder, project.language, project.job)
        load_encoder(encoder, THREADS)
        project.encoding = replace(known or Encoding(asked), encoder=encoder, problem=None)
        if project.encoding != known:
            store.save_encoding(project.encoding)
        _encode_slice(settings, store, project, begun)
    except Exception as error:
        problem = chore.note_failure(store, Lane.ENCODE, error)
        store.save_encoding(replace(known or Encoding(asked), problem=problem))


def _encode_slice(settings: Settings, store: ProjectStore, project: Project, begun: Chore) -> None:
    snapshot, database = Snapshot.stored(settings, store, project), store.database
    if not (snapshot and snapshot.texts and snapshot.encoding and snapshot.text_hashes):
        chores.finish(database, begun, rest=0)  # a round that is reading the project asks again
        return
    texts, pool = snapshot.texts, snapshot.plain_pool()
    texts.complete(pool, (), THREADS)
    rows = snapshot.to_encode(pool, store.progress().state.queued)
    waiting = {each: row for each, row in rows.items() if each not in texts.hashes}
    per_claim = 1 + int(TOKENS_PER_CLAIM / max(pool.index.lengths.mean(), 10))
    chores.carry_on(database, begun, rest=0)

    started, done = time.monotonic(), 0
    while waiting and time.monotonic() - started < SLICE_SECONDS:
        if claimed := texts.store.claim(waiting, per_claim):
            texts.store.save(texts.encode(pool, np.array([waiting[it] for it in claimed]), THREADS))
            done += len(claimed)
        encoded = texts.store.encoded()
        still_waiting = {each: row for each, row in waiting.items() if each not in encoded}
        is_stuck, waiting = len(still_waiting) == len(waiting), still_waiting
        if is_stuck:
            break
    log.info("Encoded %d texts, %d to go", done, len(waiting))

    # Order by the encoder once the work so far is encoded, and some tasks to choose from.
    ahead = len(rows) - len(waiting) - len(snapshot.annotated)
    is_ready = snapshot.encoding.is_ready or not waiting or ahead >= per_claim
    encoding = replace(snapshot.encoding, is_ready=is_ready, wanted=len(rows))
    if current_encoding(store.get(), project.job):  # the options may have changed meanwhile
        store.save_encoding(encoding)
    if done or encoding != snapshot.encoding:
        schedule.wake(database, [store.id])
    if waiting:
        chores.carry_on(database, begun, rest=0 if done else WAIT_FOR_OTHERS)
    else:
        chores.finish(database, begun, rest=0)
