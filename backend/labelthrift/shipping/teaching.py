"""Load and encode a project, to label its tasks or to teach another model. It needs no server."""

from collections.abc import Iterable

from joblib import cpu_count

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.progress import OnProgress
from labelthrift.engine.teaching import unlabelled_sample
from labelthrift.live.state import ProjectState
from labelthrift.model.trained import ProjectModel
from labelthrift.settings import Settings
from labelthrift.store.projects import ProjectStore

# This many texts are claimed at a time. Progress is reported after them.
TEXTS_PER_STEP = 10


def encoded_state(settings: Settings, store: ProjectStore, progress: OnProgress) -> ProjectState:
    """Load the project, and encode all tasks that are labelled or that the model is to label."""
    state = ProjectState.loaded(store, settings.pool_cache(store.id))
    if state is None:
        raise LabelthriftError(f"Project {store.id} has not been read yet. Try again in a moment.")
    if state.recipe.encoder:
        pool = state.plain_pool()
        rows = unlabelled_sample(pool, training_tasks(state), state.settings.seed)
        _encode(state, [*state.annotated, *pool.index.task_ids[rows].tolist()], progress)
        state.update(store.get())
    return state


def encode_unlabelled(
    settings: Settings, store: ProjectStore, model: ProjectModel | None, progress: OnProgress
) -> None:
    """Store the vectors that this model needs of the pool, so that nobody makes them again."""
    encoder = model and model.about.recipe.encoder
    state = ProjectState.loaded(store, settings.pool_cache(store.id)) if encoder else None
    if state and state.recipe.encoder == encoder:
        _encode(state, state.text_hashes.keys() - state.annotated, progress)


def _encode(state: ProjectState, task_ids: Iterable[int], progress: OnProgress) -> None:
    """Encode and store those of these tasks that lack vectors, side by side with the encode job."""
    texts = state.texts
    assert texts is not None
    tasks = {state.text_hashes[task]: task for task in task_ids}
    lacking = list(tasks.keys() - texts.hashes)
    for first in range(0, len(lacking), TEXTS_PER_STEP):
        progress(first, len(lacking))
        claimed = texts.store.claim(lacking[first : first + TEXTS_PER_STEP], TEXTS_PER_STEP)
        texts.complete(state.plain_pool(), [tasks[text] for text in claimed], (), cpu_count())
    # The few that a worker has claimed are not waited for, since it may have been killed.
    if unfinished := tasks.keys() - texts.store.encoded():
        texts.complete(state.plain_pool(), [tasks[text] for text in unfinished], (), cpu_count())


def training_tasks(state: ProjectState) -> set[int]:
    """Find the tasks that have labels which a model may learn."""
    work = state.usable(state.plain_pool())
    return {judgement.task_id for judgement in work if judgement.trains and not judgement.skipped}
