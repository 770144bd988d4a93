"""Read a whole project as a round would, without writing to our copy.

A download must hold what Label Studio has now, also where no round follows the project any more.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from labelthrift.core.values import Judgement
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.tasks import RemoteTask, changed_tasks
from labelthrift.labelstudio.documents import Document, Result
from labelthrift.labelstudio.quotes import for_editor
from labelthrift.labelstudio.renames import in_force, renamed
from labelthrift.labelstudio.schema import Schema
from labelthrift.live.project_ordering import same_project
from labelthrift.live.sync import Sync
from labelthrift.live.task_reader import ReadTask
from labelthrift.live.usage import schema_of
from labelthrift.store.mirror import judgement_of
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Project


@dataclass
class Reading:
    """Every task and annotation of a project, as Label Studio has them now."""

    schema: Schema
    renames: Mapping[str, str]  # those that are in force
    is_revised: bool  # it holds a correction that no round has seen yet
    tasks: dict[int, RemoteTask] = field(default_factory=dict)
    read: dict[int, ReadTask] = field(default_factory=dict)
    judgements: list[Judgement] = field(default_factory=list)

    def document(self, task: int) -> Document | None:
        """The task's document, or None if the task is set aside."""
        return None if self.read[task].set_aside else self.read[task].document

    def result_of(self, judgement: Judgement) -> Result:
        """Give an annotation's result in the editor's form, with the labels' present names.

        Its spans keep the editor's own addresses, unless some had to be found again.
        """
        read = self.read[judgement.task_id]
        is_repaired = read.problems and not read.set_aside
        annotations = read.annotations if is_repaired else self.tasks[read.id].annotations
        (result,) = (
            annotation.result for annotation in annotations if annotation.id == judgement.id
        )
        if is_repaired:
            return for_editor(result, read.document, self.schema.span_sources)
        return list(renamed(result, self.renames))


def read_project(studio: Studio, store: ProjectStore, project: Project) -> Reading:
    """Read every task and annotation from Label Studio, and note whether any work is revised."""
    remote = same_project(studio, store, project)
    schema = schema_of(studio, store, remote, project.options)
    sync = Sync(studio, remote, store, project, schema)
    is_new_config = project.bookmark is None or project.bookmark.schema != schema
    reading = Reading(schema, sync.tasks.renames, is_new_config)
    for page in changed_tasks(studio, store.id, None, sync.reads_predictions):
        fetched = sync.fetched(page)
        read = [sync.tasks.read(task, fetched) for task in page]
        annotations = [row for task in read for row in task.annotation_rows(store.id)]
        before = sync.mirror.before([task.id for task in page])
        before.carry_over_to(annotations)
        sync.look_for_renames(before, annotations)
        if before.is_revised_by([task.row(store.id) for task in read], annotations):
            reading.is_revised = True
        reading.tasks |= {task.id: task for task in page}
        reading.read |= {task.id: task for task in read}
        reading.judgements += (judgement_of(row, schema) for row in annotations)
    if in_force(sync.renames, schema) == reading.renames:
        return reading
    project.renames = sync.renames  # a label was renamed, so read all again by its new name
    return read_project(studio, store, project)
