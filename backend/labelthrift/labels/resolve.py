"""The one rule that says what a task's labels are."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from operator import attrgetter

from labelthrift.core.values import Judgement, Source, Standing


class Reason(IntEnum):
    """Why a judgement counts for its task. A higher reason is a firmer one."""

    LEFT_OUT = 0  # the task has only work that trains nothing
    TO_REDO = 1  # it stands in until somebody else has labelled the task
    DISPUTED = 2  # people disagree, nobody has settled it, and this answer is the likeliest
    AGREED = 3  # nobody who is heard says otherwise
    GROUND_TRUTH = 4
    LEAD = 5
    MANAGER = 6


@dataclass(frozen=True, slots=True)
class Resolved:
    counting: Judgement  # it has the task's labels
    reason: Reason
    heard: Sequence[Judgement]  # those that a learner weighs, with the counting one last
    submitted: Sequence[Judgement]  # all of the task's, the oldest first

    @property
    def is_certain(self) -> bool:
        """Whether its labels are taken as right, so that no model's opinion may soften them."""
        return self.reason >= Reason.GROUND_TRUTH or self.counting.source is not Source.TEAM

    @property
    def is_usable(self) -> bool:
        """Whether its labels may go into a training set or a test."""
        return self.reason is not Reason.LEFT_OUT


LabelTable = dict[int, Resolved]  # by the id of each labelled task, in ascending order


def resolve(judgements: Iterable[Judgement]) -> LabelTable:
    """Decide which judgement counts for each task. A skip is no judgement of its task."""
    by_task = defaultdict(list)
    for judgement in sorted(judgements, key=attrgetter("task_id", "id")):
        if not judgement.skipped:
            by_task[judgement.task_id].append(judgement)
    return {task: _resolved(submitted) for task, submitted in by_task.items()}


def _resolved(submitted: Sequence[Judgement]) -> Resolved:
    """Pick the judgement that counts among those of one task.

    The manager's word comes first, then a lead's, then the team's, and last the doubted work.
    """
    reason = max(map(_claim, submitted))
    rivals = [judgement for judgement in submitted if _claim(judgement) is reason]
    if reason is Reason.AGREED and len(rivals) > 1:
        reason, heard = _among_the_team(rivals)
        return Resolved(heard[-1], reason, heard, submitted)
    counting = max(rivals, key=attrgetter("by_lead", "updated_at", "id"))
    # A learner fits a lead's labels as a change to the team's, so it hears the team as well.
    team = [other for other in submitted if _claim(other) is Reason.AGREED]
    overruled = _among_the_team(team)[1] if team and reason is Reason.LEAD else []
    return Resolved(counting, reason, [*overruled, counting], submitted)


def _claim(judgement: Judgement) -> Reason:
    """The reason for which it would count if it were its task's only judgement."""
    if judgement.standing is Standing.LEFT_OUT:
        return Reason.LEFT_OUT
    if judgement.standing is Standing.APPROVED:
        return Reason.MANAGER
    if judgement.by_lead:
        return Reason.LEAD
    return Reason.TO_REDO if judgement.standing is Standing.TO_REDO else Reason.AGREED


def _among_the_team(team: Sequence[Judgement]) -> tuple[Reason, list[Judgement]]:
    """Settle a task among the team's judgements, by ground truth, sureness and votes.

    Returns the reason, and the judgements that are heard, with the one that counts last.
    """
    # An import marks all that it brings as ground truth, so only a single one settles anything.
    truths = [judgement for judgement in team if judgement.ground_truth]
    if len(truths) == 1:
        return Reason.GROUND_TRUTH, truths
    # Somebody's later work replaces their own. An import may put many people under one name.
    latest = {judgement.owner: judgement for judgement in team}
    voices = [voice for voice in team if voice.ground_truth or voice is latest[voice.owner]]
    votes = Counter(voice.said for voice in voices)
    is_measured = all(voice.sureness is not None for voice in voices)

    def likelihood(voice: Judgement) -> tuple[float | None, ...]:
        sureness = voice.sureness if is_measured else 0
        return voice.ground_truth, sureness, votes[voice.said], voice.id

    return Reason.DISPUTED if len(votes) > 1 else Reason.AGREED, sorted(voices, key=likelihood)
