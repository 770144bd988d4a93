"""What a manager has decided, as the source and the standing of each judgement."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from operator import attrgetter

from labelthrift.core.selections import WorkFilter
from labelthrift.core.values import Judgement, Source, Standing

NOBODY = WorkFilter(())


@dataclass(frozen=True)
class Review:
    """What a manager decided about one task on the dashboard. Label Studio is not told."""

    # The annotation that counts. Its time tells it from another that gets its id after a restore.
    chosen: int | None = None
    chosen_submitted_at: float | None = None
    chosen_after: float | None = None  # the task's last change at that time, by Label Studio
    confirmed_at: float | None = None  # when its labels were said to be right
    redo_after: int | None = None  # the annotations up to this id are to be redone
    doubted: int | None = None  # those up to this id have waited for a redo, for whatever reason

    def chooses(self, judgement: Judgement) -> bool:
        """Whether this is the annotation that the manager chose."""
        return (self.chosen, self.chosen_submitted_at) == (judgement.id, judgement.submitted_at)


NO_REVIEW = Review()


@dataclass(frozen=True)
class Decisions:
    """All that decides whose labels count, apart from the judgements themselves."""

    leads: WorkFilter = NOBODY
    redo: WorkFilter = NOBODY
    untrained: WorkFilter = NOBODY
    untimed: WorkFilter = NOBODY
    reviews: Mapping[int, Review] = field(default_factory=dict)  # by the task's id
    # These two are by the annotation's id, and come from the last measurement.
    unread: Set[int] = frozenset()
    sureness: Mapping[int, float] = field(default_factory=dict)

    def applied_to(self, judgements: Iterable[Judgement]) -> list[Judgement]:
        """Give each judgement its source and its standing. They come back in the order of work."""
        by_task = defaultdict(list)
        decided = []
        for judgement in judgements:
            if judgement.skipped:
                decided.append(judgement)
            else:
                by_task[judgement.task_id].append(self._with_options(judgement))
        for task, submitted in by_task.items():
            # Most tasks have one judgement and no review, and so nothing more to decide.
            if task in self.reviews or len(submitted) > 1:
                submitted = self._reviewed(submitted, self.reviews.get(task, NO_REVIEW))
            decided += submitted
        return sorted(decided, key=attrgetter("id"))

    def _with_options(self, judgement: Judgement) -> Judgement:
        """Apply the options that name work by its author or time, and the unread runs."""
        # A lead who presses Update takes the labels over. Anybody else must have changed them,
        # since a script may save every annotation of a project again.
        if judgement.editor and not (judgement.uncorrected or judgement in self.leads):
            judgement = replace(judgement, editor=None)
        if judgement in self.leads:
            judgement = replace(judgement, source=Source.LEAD)
        if judgement.id in self.unread and not (judgement.by_lead or judgement.was_updated):
            judgement = replace(judgement, standing=Standing.LEFT_OUT, unread=True, times=False)
        elif judgement in self.untrained:
            judgement = replace(judgement, standing=Standing.LEFT_OUT)
        elif judgement in self.redo:
            judgement = replace(judgement, standing=Standing.TO_REDO)
        if self.untimed.names(judgement.annotator, judgement.submitted_at):
            judgement = replace(judgement, times=False)
        return judgement

    def _reviewed(self, submitted: Sequence[Judgement], review: Review) -> list[Judgement]:
        """Apply the manager's review of one task to its judgements, and add their sureness.

        Approved work overrules the rest. Other work that was sent to be redone only stands in.
        """
        approved = _approved(submitted, review)
        # Ids rise with time and start at 1, so 0 means that no annotation is doubted.
        last_doubted = max(review.redo_after or 0, review.doubted or 0)
        reviewed = []
        for judgement in submitted:
            standing = judgement.standing
            if judgement in approved:
                judgement = replace(judgement, unread=False)
                standing = Standing.APPROVED
            elif judgement.id <= last_doubted:
                standing = min(standing, Standing.TO_REDO)
            # A confirmed task was looked at again, so its work is as new as the confirmation.
            updated_at = max(judgement.updated_at, review.confirmed_at or 0)
            sureness = self.sureness.get(judgement.id)
            reviewed.append(
                replace(judgement, standing=standing, updated_at=updated_at, sureness=sureness)
            )
        return reviewed


def _approved(submitted: Sequence[Judgement], review: Review) -> list[Judgement]:
    """Find the judgements for which the manager has had the last word.

    A lead's work overrules only a decision that was made before it.
    """
    usable = [judgement for judgement in submitted if judgement.trains or judgement.unread]
    approved = list(filter(review.chooses, usable))
    decided_at = review.chosen_after or 0
    if review.confirmed_at and not approved:
        decided_at = review.confirmed_at
        approved = [judgement for judgement in usable if judgement.updated_at <= decided_at]
    is_overtaken = any(other.by_lead and other.updated_at > decided_at for other in usable)
    is_ambiguous = len({judgement.said for judgement in approved}) > 1
    return [] if is_overtaken or is_ambiguous else approved
