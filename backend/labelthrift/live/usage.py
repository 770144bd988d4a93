"""A project's questions: from its config, and from how its tasks and annotations use it."""

from collections.abc import Mapping
from functools import partial

from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import TaskType
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.predictions import count_by_version
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.api.tasks import tasks_after
from labelthrift.labelstudio.api.text_files import TextFiles
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.given import foreign_only
from labelthrift.labelstudio.schema import Schema
from labelthrift.live.task_reader import ReadTask, TaskReader
from labelthrift.options import ProjectOptions
from labelthrift.store.projects import ProjectStore

# This many of the first tasks are searched for spans that come with them.
SEARCHED_TASKS = 200
# Texts in files cost a request each, so only this many are searched.
SEARCHED_FILES = 10
# Without a <Relations> tag, links are learned once this many annotations have one.
FEWEST_WITH_LINKS = 3


def schema_of(
    studio: Studio, store: ProjectStore, remote: RemoteProject, options: ProjectOptions
) -> Schema:
    """Parse the labelling config, allowing for whether tasks have given spans and people link."""
    parse = partial(
        parse_config,
        remote.label_config,
        remote.id,
        options.control,
        options.job,
        last=store.last_schema(),
    )
    schema = parse()
    if schema.given and not _come_with_spans(studio, store, remote, options, schema):
        parse = partial(parse, has_given=False)
        schema = parse()
    if schema.job is TaskType.SPANS and store.mirror.count_with_links() >= FEWEST_WITH_LINKS:
        schema = parse(has_links=True)
    return schema


def search_fingerprint(
    remote: RemoteProject, options: ProjectOptions, versions: Mapping[str, int]
) -> str:
    """Fingerprint all that the search for given spans depends on.

    While it stays the same, the tasks need not be searched for given spans again.
    """
    theirs = sorted(foreign_only(versions).items())
    tasks = min(remote.tasks, SEARCHED_TASKS)
    return fingerprint(remote.label_config, options.control, options.job, tasks, theirs)


def first_read(studio: Studio, project_id: int, reader: TaskReader) -> list[ReadTask]:
    """Read the project's first tasks, as a sample of what its tasks are like."""
    count = SEARCHED_FILES if reader.schema.from_files else SEARCHED_TASKS
    return [reader.read(task, {}) for task in tasks_after(studio, project_id, 0, count)]


def first_texts(studio: Studio, project_id: int, schema: Schema) -> list[str]:
    sample = first_read(studio, project_id, TaskReader(schema, TextFiles(studio, project_id)))
    return [task.document.text for task in sample if not task.set_aside]


def _come_with_spans(
    studio: Studio,
    store: ProjectStore,
    remote: RemoteProject,
    options: ProjectOptions,
    schema: Schema,
) -> bool:
    """Whether the project's tasks come with spans, for people to type or to link.

    Most of the first tasks must, or any if the manager asked for such a job.
    """
    project = store.find()
    bookmark = project and project.bookmark
    # The search costs requests, so the last answer is kept while it can still be trusted.
    if bookmark and bookmark.schema.given and store.mirror.has_given():
        return True
    if bookmark and not bookmark.schema.given:
        versions = count_by_version(studio, remote.id)
        if bookmark.searched == search_fingerprint(remote, options, versions):
            return False
    tasks = first_read(studio, remote.id, TaskReader(schema, TextFiles(studio, remote.id)))
    counts = [len(task.document.given) for task in tasks]
    is_usual = 2 * sum(map(bool, counts)) > len(counts) or options.job is not None
    return is_usual and max(counts, default=0) >= schema.job.spans_per_instance
