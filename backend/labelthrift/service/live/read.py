"""The first step of a round: read the project, and note what its data shows."""

from labelthrift.core.found_cuts import find_cuts
from labelthrift.core.language import detect_language, sample_of
from labelthrift.core.questions import TaskType
from labelthrift.engine.features.recipe import Recipe
from labelthrift.labelstudio.schema import Schema
from labelthrift.service.live.sync import Sync
from labelthrift.service.live.usage import schema_of, search_fingerprint
from labelthrift.service.live.visit import Visit
from labelthrift.service.store.records import Bookmark, FoundCuts, FoundLanguage, Source

# The cuts of words are found from this many of the latest annotations.
ANNOTATIONS_FOR_CUTS = 500


def read_project(visit: Visit, may_pause: bool = False) -> Schema:
    project, versions = visit.project, visit.publisher.versions
    schema = _schema(visit)
    # What is read may show that people link spans or renamed a label, which needs a second reading.
    for _ in range(2):
        sync, searched = (
            sync_of(visit, schema),
            search_fingerprint(visit.remote, visit.options, versions),
        )
        project.bookmark = sync.catch_up(
            project.bookmark, visit.publisher.foreign_versions, searched, may_pause
        )
        if not keep_renames(visit, sync) and (schema := _schema(visit)) == sync.schema:
            break
    schema = sync.schema
    if visit.options.language is None:
        _find_language(visit)
    if schema.job is TaskType.SPANS and not visit.is_partly_read:
        _find_cuts(visit, schema)
    visit.watch.lap("read")
    return schema


def sync_of(visit: Visit, schema: Schema) -> Sync:
    shown = visit.their_name or visit.own_ordering.model_version
    renames, version = visit.project.renames or {}, visit.options.learn_from
    return Sync(visit.studio, visit.remote, visit.store, schema, shown, renames, version)


def keep_renames(visit: Visit, sync: Sync) -> bool:
    """Whether the reader found new ones."""
    is_news = sync.renames != sync.tasks.renames
    if is_news:
        visit.project.renames = sync.renames
        visit.store.note_renames(sync.renames)
    return is_news


def _schema(visit: Visit) -> Schema:
    project, store = visit.project, visit.store
    schema = schema_of(visit.studio, store, visit.remote, visit.options)
    if control := _only_control_so_far(project.bookmark, schema):
        store.change_options({"control": control}, Source.COMMAND)
        visit.options = project.options = store.get().options
        schema = schema_of(visit.studio, store, visit.remote, visit.options)
    if schema.job != project.job:
        project.job = schema.job
        store.note_job(schema.job)
    visit.options.check_fit(schema.job)
    return schema


def _only_control_so_far(last: Bookmark | None, schema: Schema) -> str | None:
    """A project from a release that learned one question goes on with that one."""
    if last is None or last.searched or len(schema.questions) < 2:
        return None
    (old,) = last.schema.questions
    if not any(
        (it.job, it.name, it.marked_in) == (old.job, old.name, ()) for it in schema.questions
    ):
        return None
    return old.name


def _find_language(visit: Visit) -> None:
    """Look again only once the project has doubled. Another language means indexing it anew."""
    project, tasks = visit.project, visit.remote.tasks
    if visit.is_partly_read:  # so that it is found again from all of them
        tasks = 1
    if tasks and (project.found_language is None or tasks >= 2 * project.found_language.tasks):
        sample = visit.mirror.tasks(sample_of(list(visit.mirror.text_hashes())))
        if sample:
            project.found_language = FoundLanguage(detect_language(it.text for it in sample), tasks)
            visit.store.note_language(project.found_language)


def _find_cuts(visit: Visit, schema: Schema) -> None:
    """Look again only once the annotations have doubled, for the same reason."""
    project, count, last = visit.project, visit.remote.annotations, visit.project.found_cuts
    if not count or (last and last.language == project.language and count < 2 * last.annotations):
        return
    latest = visit.mirror.annotations(schema)[: -ANNOTATIONS_FOR_CUTS - 1 : -1]
    texts = {task.id: task.text for task in visit.mirror.tasks({it.task_id for it in latest})}
    recipe = Recipe.of_questions(schema.questions, project.language, project.cuts)
    cuts = find_cuts(((texts[it.task_id], it.spans) for it in latest), recipe.tokenizer())
    project.found_cuts = FoundCuts(cuts, project.language, count)
    visit.store.note_cuts(project.found_cuts)
