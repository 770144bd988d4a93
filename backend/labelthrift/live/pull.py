"""Pull from Label Studio: bring our copy of a project up to date, and note what its data shows.

Label Studio is the source of truth. It gives a webhook one second and never retries, so a webhook
only makes a round due. The round reads what has changed, compares totals to notice deletions, and
recounts some more tasks for edits that have no date.
"""

from collections.abc import Mapping

from labelthrift.core.found_cuts import find_cuts
from labelthrift.core.language import detect_language, sample_of
from labelthrift.core.questions import TaskType
from labelthrift.features.recipe import Recipe
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.given import foreign_only
from labelthrift.labelstudio.schema import Schema
from labelthrift.live.sync import Sync
from labelthrift.live.usage import schema_of, search_fingerprint
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import FoundCuts, FoundLanguage
from labelthrift.store.tables import Project

# The cuts of words are found from this many of the latest annotations.
ANNOTATIONS_FOR_CUTS = 500


def pull(
    studio: Studio,
    remote: RemoteProject,
    versions: Mapping[str, int],
    store: ProjectStore,
    project: Project,
    may_pause: bool = False,
) -> None:
    """Bring our copy up to date, and find the project's language and cuts of words if due.

    `versions` counts the predictions of each model. With `may_pause`, a long reading is left
    unfinished for the next round. Whatever is saved is also set on `project`.
    """
    foreign = foreign_only(versions)
    searched = search_fingerprint(remote, project.options, versions)
    schema = _schema(studio, remote, store, project)
    # What is read may show that people link spans or renamed a label, which needs a second reading.
    for _ in range(2):
        sync = Sync(studio, remote, store, project, schema)
        project.bookmark = sync.catch_up(project.bookmark, foreign, searched, may_pause)
        if sync.save_renames():
            continue
        schema = _schema(studio, remote, store, project)
        if schema == sync.schema:
            break
    if project.options.language is None:
        # A part of the tasks counts as one, so that the language is found again from all of them.
        _find_language(store, project, 1 if project.is_partly_read else remote.tasks)
    if sync.schema.job is TaskType.SPANS and not project.is_partly_read:
        _find_cuts(store, project, sync.schema, remote.annotations)


def _schema(studio: Studio, remote: RemoteProject, store: ProjectStore, project: Project) -> Schema:
    """Read the project's questions and save its job. Options that do not fit it are refused."""
    schema = schema_of(studio, store, remote, project.options)
    if schema.job != project.job:
        project.job = schema.job
        store.save(job=schema.job)
    project.options.check_fit(schema.job)
    return schema


def _find_language(store: ProjectStore, project: Project, tasks: int) -> None:
    """Detect the language from a sample of the texts, and save it.

    It looks again only once the number of `tasks` has doubled, because another language means
    indexing the project anew.
    """
    if tasks and (project.found_language is None or tasks >= 2 * project.found_language.tasks):
        mirror = store.mirror
        if sample := mirror.tasks(sample_of(list(mirror.text_hashes()))):
            project.found_language = FoundLanguage(
                detect_language(task.text for task in sample), tasks
            )
            store.save(found_language=project.found_language)


def _find_cuts(store: ProjectStore, project: Project, schema: Schema, annotations: int) -> None:
    """Find where annotators cut words that the tokeniser leaves whole, and save that.

    It looks again only once the `annotations` have doubled or the language has changed, because
    other cuts mean indexing the project anew.
    """
    last = project.found_cuts
    if not annotations or (
        last and last.language == project.language and annotations < 2 * last.annotations
    ):
        return
    latest = store.mirror.annotations(schema)[: -ANNOTATIONS_FOR_CUTS - 1 : -1]
    texts = {
        task.id: task.text
        for task in store.mirror.tasks({judgement.task_id for judgement in latest})
    }
    recipe = Recipe.of_questions(schema.questions, project.language, project.cuts)
    cuts = find_cuts(
        ((texts[judgement.task_id], judgement.spans) for judgement in latest), recipe.tokenizer()
    )
    project.found_cuts = FoundCuts(cuts, project.language, annotations)
    store.save(found_cuts=project.found_cuts)
