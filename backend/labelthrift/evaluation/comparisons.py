"""What a second person's work on the same tasks shows of somebody's errors.

An answer on which both agree is right, whatever the model thinks. The model only breaks their ties,
and says how the tasks that were compared stand to those that were not.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelthrift.core.questions import marks_of
from labelthrift.core.scores import MARKED, PREDICTED, RIGHT
from labelthrift.core.values import BoolArray, FloatArray, IntArray, Judgement, Standing
from labelthrift.evaluation.bootstrap import RESAMPLES
from labelthrift.evaluation.judged import LARGEST_FOLD, Judged
from labelthrift.evaluation.records import INTERVAL, Estimate
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.labels.resolve import Resolved
from labelthrift.training.work import Work

# Somebody is blamed for a difference only where their side is right with less than this chance.
BLAMED_BELOW = 0.1
# However sure the model is, each answer and each task is doubted this much.
LEAST_DOUBT = 0.1
# A range is as wide as if half a task more had been compared, as in Jeffreys' interval.
PRIOR_TASKS = 0.5
# Somebody waves suggestions through if they leave this share of their hasty work unchanged.
NEARLY_ALWAYS = 0.9
# Where nothing shows which of two people is right, each is right with this chance.
TIE = 0.5


class Comparisons:
    """Each array has a row for each of `log.work.submitted`.

    Errors have two columns: the answers that are wrong, and those that are missing.
    """

    def __init__(self, log: WorkLog, facets: Sequence[Judged], sureness: FloatArray) -> None:
        """Count where each judgement differs from its witnesses', and decide who is to blame."""
        work = log.work
        questions = log.settings.questions
        size = len(work.submitted)
        self.given = np.zeros(size)
        self.differences = np.zeros((size, 2))
        self.is_compared = np.zeros(size, dtype=bool)
        # These were compared only because a reviewer found them wrong, so they are no sample.
        self.is_corrected = np.zeros(size, dtype=bool)
        is_impartial = np.zeros(size, dtype=bool)
        is_settled = np.zeros(size, dtype=bool)
        is_echoed = np.zeros(size, dtype=bool)
        amounts = Counter(work.people.tolist())
        for place, judgement in enumerate(work.submitted):
            marks = marks_of(questions, judgement)
            self.given[place] = len(marks)
            resolved = work.table[judgement.task_id]
            if witnesses := _witnesses(judgement, resolved):
                theirs = [marks_of(questions, witness) for witness in witnesses]
                pairs = [(len(marks - other), len(other - marks)) for other in theirs]
                self.differences[place] = np.mean(pairs, axis=0)
                self.is_compared[place] = True
                is_mended = judgement.standing < Standing.USUAL and witnesses[0].assisted
                self.is_corrected[place] = is_mended or witnesses[0].id == judgement.id
                # Work that began with suggestions sides with the model, so it blames nobody.
                is_impartial[place] = any(other.editor or not other.assisted for other in witnesses)
                is_settled[place] = resolved.is_certain
                is_echoed[place] = _main_teacher(resolved, amounts) == witnesses[0].owner
        # The model says how many of those differences are likely to be this side's errors.
        counts = sum((facet.match_counts() for facet in facets), np.zeros((size, 3)))
        expected = counts[:, [PREDICTED, MARKED]] - counts[:, [RIGHT]]
        self.modelled_errors = expected.sum(axis=1)
        # A model that has learned from one side only repeats that side's reading of the guidelines.
        # So it cannot say that the other side's careful answer is wrong, and the task stays a tie.
        is_careful = work.is_assisted | ~work.is_hasty
        is_echoed &= is_careful & ~is_settled & (self.differences[:, 0] > 0) & (sureness < TIE)
        self.is_tied = np.isin(work.rows, work.rows[is_echoed])
        self.likely_errors = expected.clip(0, self.differences)
        self.likely_errors[self.is_tied] = TIE * self.differences[self.is_tied]
        is_sure = is_impartial & (sureness < BLAMED_BELOW) & ~self.is_tied
        self.sure_errors = np.where(is_sure[:, None], self.likely_errors, 0)
        # The model cannot break a tie about its own suggestions. Somebody who hurries through them
        # and hardly ever changes one is blamed where a colleague found more, or a lead disagrees.
        has_lost = is_settled | (self.differences[:, 1] > self.differences[:, 0])
        kept_in_haste = _is_waved_through(work) & is_impartial & has_lost
        self.sure_errors[kept_in_haste] = self.differences[kept_in_haste]
        self.likely_errors = np.maximum(self.likely_errors, self.sure_errors)
        self.is_blamed = self.sure_errors.sum(axis=1) > 0
        self.doubt = sum((facet.doubt() for facet in facets), LEAST_DOUBT * (1 + self.given))

    def quality(self, own: IntArray) -> Estimate:
        """Estimate the F1 of these judgements against the truth, of which some must be compared.

        The range goes from all differences being their errors to only those that surely are. Both
        ends allow for which tasks happened to be compared, by a Bayesian bootstrap.
        """
        compared = own[self.is_compared[own]]
        shapes = np.append(np.ones(len(compared)), PRIOR_TASKS)
        weights = np.random.default_rng(0).gamma(shapes, size=(RESAMPLES, len(shapes)))
        a_bad_task = max(self.given[own].mean() / 2, 1)
        worst = self._f1(own, own, self.differences, weights, a_bad_task)
        best = self._f1(own, own, self.sure_errors, weights)
        value = self.f1(own, own, self.likely_errors)
        low = float(np.quantile(worst, INTERVAL[0]))
        # A colleague's slip and the model's can fall together, so one blamed task proves nothing.
        high = float(np.quantile(best, INTERVAL[1])) if self.is_blamed[own].sum() > 1 else 1.0
        return Estimate(value, min(low, value), max(high, value))

    def confirmed_share(self, own: IntArray) -> float:
        """Of the errors that the model lays on somebody, the share that colleagues bear out."""
        compared = own[self.is_compared[own]]
        per_doubt = self.likely_errors[compared].sum() / (self.doubt[compared].sum() + 1)
        return float(per_doubt * self.doubt[own].sum() / max(self.modelled_errors[own].sum(), 1))

    def f1(self, part: IntArray, own: IntArray, errors: FloatArray) -> float:
        """Estimate the F1 of a part of somebody's `own` work, if these are their errors.

        They have the benefit of the doubt, as if one more task had been compared and found right.
        """
        weights = np.ones(self.is_compared[own].sum() + 1)
        return float(self._f1(part, own, errors, weights[None])[0])

    def _f1(
        self,
        part: IntArray,
        all_places: IntArray,
        errors: FloatArray,
        weights: FloatArray,
        prior_errors: float = 0.0,
    ) -> FloatArray:
        """Estimate the F1 of a `part` of somebody's work: 2 * right / (given + true).

        It is a ratio estimate: tasks that nobody compared have as many errors per doubt as the
        rest. Each row of `weights` gives one estimate. It has a weight for each compared task, and
        a last one for a prior task that has `prior_errors` of each kind.
        """
        compared = all_places[self.is_compared[all_places]]
        sampled = errors[compared]
        if not prior_errors:  # only the worst case takes corrected tasks for a sample
            sampled = np.where(self.is_corrected[compared, None], 0, sampled)
        sampled_errors = weights @ np.vstack([sampled, (prior_errors, prior_errors)])
        doubt = weights @ np.append(self.doubt[compared], self.doubt[all_places].mean())
        unseen = self.doubt[part[~self.is_compared[part]]].sum()
        wrong, missing = (errors[part].sum(axis=0) + sampled_errors * (unseen / doubt)[:, None]).T
        given = self.given[part].sum()
        right = (given - wrong).clip(min=0)
        answers = given + right + missing
        # Somebody who rightly gave nothing at all has made no mistake.
        return np.asarray(
            np.divide(2 * right, answers, out=np.ones(len(weights)), where=answers > 0)
        )


def _is_waved_through(work: Work) -> BoolArray:
    """Find the hasty work with suggestions of those people who nearly always leave it as it is."""
    is_unchanged = np.array(
        [judgement.said == {*judgement.offered.accepted} for judgement in work.submitted]
    )
    is_waved_through = work.is_hasty & work.is_assisted
    for person in np.unique(work.people[is_waved_through]):
        of_person = is_waved_through & (work.people == person)
        is_waved_through[of_person] = is_unchanged[of_person].mean() >= NEARLY_ALWAYS
    return is_waved_through


def _main_teacher(resolved: Resolved, amounts: Counter[int]) -> int | None:
    """Find the one person, if any, from whom the model that judges a task has learned nearly all.

    `amounts` counts everybody's work. The model has none of the author's, unless that is most work.
    """
    author = resolved.submitted[0].owner
    learned = amounts.copy()
    if amounts[author] <= LARGEST_FOLD * amounts.total():
        del learned[author]
    ((teacher, amount),) = learned.most_common(1)
    return teacher if amount > LARGEST_FOLD * learned.total() else None


def _witnesses(judgement: Judgement, resolved: Resolved) -> list[Judgement]:
    """Find the work by which a judgement is checked: what is certain, or else colleagues' own."""
    if judgement.editor or judgement.by_lead:
        return []
    if resolved.is_certain and resolved.counting.owner != judgement.owner:
        return [resolved.counting]
    return [
        other
        for other in resolved.submitted
        if other.owner != judgement.owner and other.standing >= Standing.USUAL
    ]
