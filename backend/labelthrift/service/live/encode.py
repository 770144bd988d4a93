"""A round's part in encoding: it asks for what is missing, and deletes what is not needed."""

from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.live.visit import Visit
from labelthrift.service.store import chores
from labelthrift.service.store.database import JobKind
from labelthrift.service.store.handed import HandedTasks
from labelthrift.service.store.vector_cache import delete_vectors
from labelthrift.service.store.vectors import VectorStore


def keep_vectors_current(visit: Visit, snapshot: Snapshot, pool: Pool, state: RoundState) -> bool:
    """Returns whether any are missing."""
    store, texts = visit.store, snapshot.texts
    if texts is None:
        VectorStore(store.database, store.id, snapshot.plain_recipe).forget(())
        is_missing = visit.project.asked_encoder is not None
        delete_vectors(visit.settings.pool_cache(store.id))
    else:
        unneeded = texts.hashes - {*snapshot.text_hashes.values(), *texts.names}
        if visit.project.handover:  # each newer model looks at those tasks again
            unneeded -= {*HandedTasks(store.database, store.id).text_hashes().values()}
        texts.store.forget(() if visit.is_partly_read else unneeded)
        is_missing = not snapshot.to_encode(pool, state.queued).keys() <= texts.hashes
        is_missing |= snapshot.recipe.encoder is None
    if is_missing and snapshot.text_hashes:
        # A new choice is tried at once, however long the last one's failures made the pause.
        chores.request(store.database, store.id, JobKind.ENCODE, at_once=snapshot.encoding is None)
    return is_missing
