"""The job that fetches a project's encoder and encodes its texts, a slice of time at once."""

import logging
import time

import numpy as np
from joblib import cpu_count

from labelthrift.encoders.choice import choose_encoder
from labelthrift.encoders.encoder import load_encoder
from labelthrift.jobs.running import note_failure
from labelthrift.live.state import ProjectState
from labelthrift.options import OFF
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.database import JobKind
from labelthrift.store.pool_cache import delete_pool
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Encoding
from labelthrift.store.tables import Job

log = logging.getLogger(__name__)

# After this long it gives way to other projects, and a round takes up the new vectors.
SLICE_SECONDS = 30
# The first slice is short, so that the encoder's order begins soon.
FIRST_SLICE_SECONDS = 10
# A worker claims this much at a time: a few seconds of work, which is all that a crash can lose.
TOKENS_PER_CLAIM = 3000
# It pauses this many seconds when all that is left is claimed by other workers.
WAIT_FOR_OTHERS = 3
# The other half of the cores is for rounds.
THREADS = max(cpu_count() // 2, 1)


def run(settings: Settings, store: ProjectStore, begun: Job) -> None:
    """Choose the project's encoder if it has none, and encode for one slice of time."""
    project = store.get()
    asked = project.asked_encoder
    encoding = project.current_encoding
    if not asked or project.link is None or project.options.strategy == OFF:
        jobs.finish(store.database, begun)
        return
    try:
        if not (encoding and encoding.encoder):
            option = project.options.encoder
            kept = project.kept_encoder
            encoder = kept or choose_encoder(option, project.language, project.job)
            store.add_to_encoding(Encoding(asked, encoder))
        _encode_slice(settings, store, begun)
    except Exception as error:
        if store.find() is None:  # it was purged meanwhile
            delete_pool(settings.pool_cache(store.id))
        else:
            problem = note_failure(store, JobKind.ENCODE, error)
            store.add_to_encoding(Encoding(asked, problem=problem))


def _encode_slice(settings: Settings, store: ProjectStore, begun: Job) -> None:
    """Claim and encode the most urgent texts for a while, and note how far that has come."""
    state = ProjectState.loaded(store, settings.pool_cache(store.id))
    database = store.database
    if not (state and state.texts and state.encoding and state.text_hashes):
        jobs.finish(database, begun)  # a round that is reading the project asks again
        return
    texts = state.texts
    pool = state.plain_pool()
    before = state.encoding
    # The labels' names come first, since every model needs their vectors.
    texts.complete(pool, (), state.settings.descriptions, THREADS)
    rows = state.to_encode(store.progress().state.queued)
    waiting = {text_hash: row for text_hash, row in rows.items() if text_hash not in texts.hashes}
    per_claim = 1 + int(TOKENS_PER_CLAIM / max(pool.index.lengths.mean(), 10))
    if waiting:  # before claiming anything, since it may have to be downloaded to this machine
        load_encoder(texts.encoder, THREADS)

    started = time.monotonic()
    texts_done = 0
    tokens = 0
    seconds = SLICE_SECONDS if before.is_ready else FIRST_SLICE_SECONDS
    while waiting and time.monotonic() - started < seconds:
        if claimed := texts.store.claim(waiting, per_claim):
            claimed_rows = np.array([waiting[text_hash] for text_hash in claimed])
            texts.store.save(texts.encode(pool, claimed_rows, THREADS))
            # Only now, so that an encoder which always fails is retried ever more slowly.
            jobs.carry_on(database, begun)
            texts_done += len(claimed)
            tokens += int(pool.index.lengths[claimed_rows].sum())
        encoded = texts.store.encoded()
        waiting_before = len(waiting)
        waiting = {text_hash: row for text_hash, row in waiting.items() if text_hash not in encoded}
        # Nothing came of this turn, so other workers have claimed all that is left.
        if len(waiting) == waiting_before:
            break
    log.info("Encoded %d texts, %d to go", texts_done, len(waiting))

    # Order by the encoder once the work so far is encoded, and some tasks to choose from.
    is_ready = not waiting or len(rows) - len(waiting) >= len(state.annotated) + per_claim
    problem = before.problem if waiting and not texts_done else None
    speed = tokens / (time.monotonic() - started) if tokens >= TOKENS_PER_CLAIM else None
    after = store.add_to_encoding(
        Encoding(
            before.asked,
            problem=problem,
            is_ready=is_ready,
            wanted=len(rows),
            tokens_per_second=speed,
        )
    )
    if texts_done or after != before:
        jobs.wake(database, [store.id])
    if waiting:
        jobs.carry_on(database, begun, rest=0 if texts_done else WAIT_FOR_OTHERS)
    else:
        jobs.finish(database, begun)
