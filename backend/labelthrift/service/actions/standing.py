"""Which of a task's annotations has its best labels."""

from collections.abc import Mapping
from dataclasses import replace

from labelthrift.core.selections import WorkFilter
from labelthrift.labelstudio.api.tasks import RemoteAnnotation
from labelthrift.service.store.reviews import is_chosen
from labelthrift.service.store.tables import Project, Review


class Standing:
    def __init__(self, project: Project, sureness: Mapping[int, float]) -> None:
        """`sureness` is the last measurement's, by the ids of the annotations."""
        self._leads = WorkFilter.parse(project.options.lead)
        self._untrained = WorkFilter.parse(project.options.no_training_from)
        self._unread = project.report.unread_ids
        self._sureness = sureness

    def is_by_lead(self, annotation: RemoteAnnotation) -> bool:
        return annotation in self._leads

    def trains(self, annotation: RemoteAnnotation) -> bool:
        return annotation not in self._untrained and annotation.id not in self._unread

    def sureness(self, annotation: RemoteAnnotation) -> float | None:
        return 1.0 if self.is_by_lead(annotation) else self._sureness.get(annotation.id)

    def in_order(
        self, annotations: list[RemoteAnnotation], review: Review | None
    ) -> list[RemoteAnnotation]:
        """The best comes last: a lead's, the ground truth, the likeliest, or else the latest.

        The one that the manager chose is the ground truth. Work that trains nothing comes first.
        """
        found = [each for each in annotations if not each.skipped]
        if chosen := [each.id for each in found if is_chosen(review, each.id, each.submitted_at)]:
            found = [replace(each, ground_truth=each.id in chosen) for each in found]
        elif review and review.doubted:
            found = [
                replace(it, ground_truth=False) if it.id == review.doubted else it for it in found
            ]
        if review and (confirmed_at := review.confirmed_at):
            found = [replace(it, updated_at=max(it.updated_at, confirmed_at)) for it in found]
        # Somebody's later annotation replaces their own, and one that is not measured yet is new.
        latest = {each.annotator: each.id for each in sorted(found, key=lambda it: it.id)}.values()

        def rank(each: RemoteAnnotation) -> tuple[float, ...]:
            sure = self._sureness.get(each.id, 1) if each.id in latest else -1
            return self.trains(each), self.is_by_lead(each), each.ground_truth, sure, each.id

        return sorted(found, key=rank)
