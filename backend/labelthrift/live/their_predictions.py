"""Another model's pre-annotations. The editor shows one version only, so they go into ours."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from labelthrift.core.questions import TaskType
from labelthrift.core.selections import AUTO, NONE
from labelthrift.findings import Finding, finding
from labelthrift.labelstudio.api import backends
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.tasks import predictions_of
from labelthrift.labelstudio.documents import Result, extents
from labelthrift.labelstudio.given import ForeignPrediction, is_foreign, results_by_version
from labelthrift.labelstudio.ordering import Ordering
from labelthrift.labelstudio.schema import Schema
from labelthrift.options import ProjectOptions
from labelthrift.training.state import RoundState

# Their model is asked about a queue's head and this many more, which a fast annotator may reach.
ASKED_BEYOND_HEAD = 4


@dataclass(frozen=True)
class TheirModel:
    """Another model of the project, whose predictions the editor is to show."""

    name: str  # as under Settings > Annotation: a version, or a backend's title
    backend: backends.Backend | None = None  # if it makes its predictions on demand

    @property
    def described(self) -> str:
        return f'of "{self.name}"' if self.name else "without a model version"

    def result(self, predicted: list[ForeignPrediction], schema: Schema) -> Result | None:
        """All that the model has predicted for one task, or None if it has no prediction.

        A live backend may use any version name, so the latest version stands in for its own.
        """
        by_version = results_by_version(predicted, schema.multi_label)
        if self.backend is None:
            return by_version.get(self.name)
        return by_version.get(self.backend.model_version, next(iter(by_version.values()), None))


def wanted_name(options: ProjectOptions, own: Ordering, job: TaskType) -> str | None:
    """Name the model whose pre-annotations are to be shown, or give None if there is none.

    `own` are the project's settings apart from our changes.
    """
    if options.pre_annotate_from == NONE:
        return None
    if options.pre_annotate_from != AUTO:
        return options.pre_annotate_from
    if job.spans_per_instance:  # their predictions are the given spans, which are shown anyway
        return None
    return own.model_version if own.show_predictions and is_foreign(own.model_version) else None


def find(
    studio: Studio, project_id: int, name: str | None, versions: Mapping[str, int]
) -> TheirModel | None:
    """Find the model of this name among the versions and the backends. None if it is neither."""
    # Look among the backends only if no predictions have that name, because listing them is slow.
    if name and not versions.get(name):
        for backend in backends.list_backends(studio, project_id):
            if backend.title == name and not backend.answers_as_ours:
                return TheirModel(name, backend)
    return TheirModel(name) if name is not None and versions.get(name) else None


def results(
    studio: Studio,
    project_id: int,
    model: TheirModel,
    schema: Schema,
    given: Mapping[int, Result],
    state: RoundState,
) -> tuple[dict[int, Result], int]:
    """Fetch the model's results for the tasks whose `given` spans these are, unless they are blank.

    A live backend is also asked about the tasks that come soon, since Label Studio no longer asks
    it. The second value counts those that it was asked about in vain.
    """

    def read(task_ids: Collection[int]) -> dict[int, Result]:
        """Fetch the model's result for each of these tasks that has one."""
        by_task = predictions_of(studio, project_id, sorted(task_ids))
        return {
            task: result
            for task, predicted in by_task.items()
            if (result := model.result(predicted, schema)) is not None
        }

    blank = state.must_be_blank
    fetched = read(given.keys() - blank)
    lacking = [
        task
        for queue in state.queues.values()
        for task in queue.tasks[: 1 if queue.idle else queue.head + ASKED_BEYOND_HEAD]
        if model.backend and task not in blank and task not in fetched
    ]
    if lacking:
        backends.ask_for_predictions(studio, project_id, lacking)
        fetched |= read(lacking)
    # A result replaces the task's given spans in the editor, so it must hold them all.
    with_given_spans = {
        task: result
        for task, result in fetched.items()
        if result and set(extents(given[task])) <= set(extents(result))
    }
    return with_given_spans, len({*lacking} - fetched.keys())


def findings(options: ProjectOptions, name: str | None, model: TheirModel | None) -> list[Finding]:
    """Say whose pre-annotations the editor shows, where the project has another model's."""
    if model:
        return [finding("theirs-replaced" if options.pre_annotate else "theirs-shown", model=model)]
    if name and options.pre_annotate_from != AUTO:
        return [finding("theirs-unknown", name=name)]
    return []
