"""Load a project so that another model can be made from it. It needs only the database."""

from collections.abc import Callable
from dataclasses import replace

from joblib import cpu_count

from labelthrift.core.errors import LabelthriftError
from labelthrift.engine.teaching import Teaching, unlabelled_sample
from labelthrift.evaluation.records import Measurement
from labelthrift.live.state import ProjectState
from labelthrift.model.card import Provenance
from labelthrift.settings import Settings
from labelthrift.store.projects import ProjectStore

# Progress is reported after this many texts, and their vectors are saved.
TEXTS_PER_STEP = 200

Progress = Callable[[int, int], object]


def encoded_state(settings: Settings, store: ProjectStore, progress: Progress) -> ProjectState:
    """Load the project, and encode all tasks that are labelled or that the model is to label."""
    state = ProjectState.loaded(store, settings.pool_cache(store.id))
    if state is None:
        raise LabelthriftError(f"Project {store.id} has not been read yet. Try again in a moment.")
    if state.texts and state.recipe.encoder:
        pool = state.plain_pool()
        labelled = training_tasks(state)
        rest = pool.index.task_ids[unlabelled_sample(pool, labelled, state.settings.seed)].tolist()
        lacking = [
            task
            for task in (*state.annotated, *rest)
            if state.text_hashes[task] not in state.texts.hashes
        ]
        for first in range(0, len(lacking), TEXTS_PER_STEP):
            progress(first, len(lacking))
            state.texts.complete(pool, lacking[first : first + TEXTS_PER_STEP], (), cpu_count())
        state.update(store.get())
    return state


def training_tasks(state: ProjectState) -> set[int]:
    """Find the tasks that have labels which a model may learn."""
    work = state.usable(state.plain_pool())
    return {judgement.task_id for judgement in work if judgement.trains and not judgement.skipped}


def teaching_of(state: ProjectState, holds_out: bool) -> Teaching:
    """Set up the project's model as a teacher. With `holds_out`, some tasks are kept to test on."""
    pool = state.pool()
    round_state = state.store.progress().state
    return Teaching(pool, state.usable(pool), state.settings, round_state, holds_out)


def work_behind(figures: Measurement, teaching: Teaching | None = None) -> Provenance:
    """Describe the work that a model comes from: its annotations, people and hours.

    With `teaching`, it names the tasks that are held out there.
    """
    work = Provenance(figures.annotations, len(figures.people), figures.hours)
    if teaching is None:
        return work
    tests = teaching.tests
    return replace(
        work,
        tested_on=f"{len(tests):,} {teaching.held_out.kind}",
        against_lead=all(test.by_lead for test in tests),
    )
