"""What the steps of one live round share."""

from functools import cached_property

from labelthrift.labelstudio.api import people
from labelthrift.labelstudio.api.client import Studio
from labelthrift.service.live import their_predictions
from labelthrift.service.live.project_ordering import own_ordering, same_project, shows_ours
from labelthrift.service.live.publisher import Publisher
from labelthrift.service.live.stopwatch import Stopwatch
from labelthrift.service.settings import Settings
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.tables import Project


class Visit:
    """One look at a connected project, in Label Studio and in our database."""

    def __init__(
        self, settings: Settings, studio: Studio, store: ProjectStore, project: Project
    ) -> None:
        self.watch = Stopwatch()
        self.settings = settings
        self.studio = studio
        self.store = store
        self.project = project
        self.options = project.options
        self.mirror = Mirror(store.database, project.id)
        self.remote = same_project(studio, store, project)
        self.own_ordering = own_ordering(project, self.remote.ordering)
        self.progress = store.progress()
        self.publisher = Publisher(studio, self.remote, self.progress.entries)
        if shows_ours(self.remote.ordering):
            project.shown_at = studio.now
        store.note_visit(self.remote.title, project.shown_at)

    @property
    def is_partly_read(self) -> bool:
        return bool(self.project.bookmark and self.project.bookmark.unfinished_after is not None)

    @property
    def their_name(self) -> str | None:
        return their_predictions.wanted_name(self.options, self.own_ordering, self.project.job)

    @cached_property
    def their_model(self) -> their_predictions.TheirModel | None:
        versions = self.publisher.versions
        return their_predictions.find(self.studio, self.project.id, self.their_name, versions)

    @cached_property
    def members(self) -> dict[int, people.Member]:
        return people.members(self.studio)

    @property
    def assisted(self) -> bool:
        """Whether the editor has anything to show in a task."""
        given = self.project.job.spans_per_instance > 0
        return given or self.options.pre_annotate or self.their_model is not None
