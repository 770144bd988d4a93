"""Decide what each queued task shows."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from functools import cached_property
from math import ceil

from labelthrift.core.questions import Question, TaskType, asked_only
from labelthrift.core.values import Answer
from labelthrift.features.pool import Pool
from labelthrift.labels.resolve import LabelTable
from labelthrift.learners.evidence.weighed import Weighed
from labelthrift.learners.inference import Predictions
from labelthrift.selection.activity import WORKING_SECONDS, Activity
from labelthrift.suggestions.pricing import Pricing
from labelthrift.suggestions.proposals import proposed
from labelthrift.suggestions.records import Offer, Suggest, Suggestions, TrackRecord
from labelthrift.suggestions.repeats import repeats
from labelthrift.training.settings import Learned, RoundSettings
from labelthrift.training.state import DEFAULT_STREAM, RoundState


class Offers:
    def __init__(
        self,
        pool: Pool,
        activity: Activity,
        table: LabelTable,
        learned: Learned,
        settings: RoundSettings,
        last: RoundState,
    ) -> None:
        self.pool = pool
        self.activity = activity
        self.table = table
        self.learned = learned
        self.settings = settings
        self.last = last
        self._is_auto = settings.suggest is Suggest.AUTO

    @property
    def pricing(self) -> Pricing:
        """Another model is expected to suggest what ours would."""
        is_theirs = self.settings.suggest is Suggest.THEIRS
        names = (
            [question.name for question in self.settings.questions] if is_theirs else self._active
        )
        least = {name: self._record(name).least_confidence for name in names}
        return Pricing.of(least, self.activity.history)

    def for_queues(self, ranked: RoundState, control_order: Sequence[int]) -> Suggestions:
        last = self.last.suggestions
        blank = ranked.must_be_blank
        if self.settings.suggest not in (Suggest.AUTO, Suggest.ALWAYS):
            controls = ranked.controls.keys() & {*ranked.queued} - ranked.checks.keys()
            return replace(
                last, offers=dict.fromkeys(controls, Offer(is_left_blank=True)), active=()
            )
        if self._is_auto:
            # These become controls if the work goes on. Meanwhile they are a random sample of the
            # chosen tasks, against which the effect of suggestions is measured.
            blank.update(control_order[: ceil(self.settings.control_share * len(control_order))])
        tasks = sorted({*ranked.queued} - ranked.checks.keys())
        offers = dict.fromkeys(tasks, Offer()) | self._proposed(tasks)
        if (ranked.plan, self._active) == (self.last.plan, last.active):
            for task, earlier in self._in_hand(ranked.ranked_at):
                if task in offers and offers[task].text_hash == earlier.text_hash:
                    offers[task] = earlier
        repeated = self._repeats([task for task in offers if task not in blank])
        offers = {
            task: replace(offer, shown=(), is_left_blank=True)
            if task in blank
            else replace(offer, shown=self._shown(offer, repeated[task]), is_left_blank=False)
            for task, offer in offers.items()
        }
        return replace(last, offers=offers, active=self._active)

    @cached_property
    def _visible(self) -> list[Question]:
        """The questions that may have suggestions at all."""
        hidden = self.settings.hidden_answers
        return [question for question in self.settings.questions if question.name not in hidden]

    @cached_property
    def _active(self) -> tuple[str, ...]:
        if self.settings.suggest not in (Suggest.AUTO, Suggest.ALWAYS):
            return ()
        modelled = {fitted.question.name for fitted in self.learned.models}
        good = [
            question
            for question in self._visible
            if question.name in modelled and (not self._is_auto or self._helps(question))
        ]
        names = {question.name for question in good}
        return tuple(question.name for question in good if _can_be_asked(question, names))

    def _helps(self, question: Question) -> bool:
        """A model with a head start is trusted until its record says otherwise."""
        if (verdict := self._record(question.name).is_good_enough) is not None:
            return verdict
        models = (
            fitted.model for fitted in self.learned.models if fitted.question.name == question.name
        )
        has_evidence = any(isinstance(model, Weighed) for model in models)
        has_names = bool(question.descriptions) and self.pool.vectors is not None
        has_earlier = bool(question.labels_given(self.pool.earlier))
        return has_evidence or has_names or has_earlier

    def _record(self, question: str) -> TrackRecord:
        return self.last.suggestions.record_of(question)

    def _proposed(self, tasks: Iterable[int]) -> dict[int, Offer]:
        rows = self.pool.rows(tasks)
        readable = self.pool.select(rows[self.pool.is_readable[rows]])
        if not (self.learned.models and len(readable.index)):
            return {}
        offers = proposed(Predictions(self.learned.models, readable))
        return dict(zip(readable.index.task_ids.tolist(), offers, strict=True))

    def _in_hand(self, now: float) -> list[tuple[int, Offer]]:
        """An editor fetches its next task at Submit, so a newer offer for it would not be seen."""
        activity = self.activity
        offers = self.last.suggestions.offers
        found = list[int]()
        people = [
            person
            for person in activity.working
            if now - activity.last_submitted[person] < WORKING_SECONDS
        ]
        for owner, queue in self.last.queues.items():
            homes = (
                person if person in self.settings.tab_owners else DEFAULT_STREAM
                for person in people
            )
            waiting = [task for task in queue.tasks if task not in activity.finished]
            found += waiting[: sum(home == owner for home in homes)]
        return [(task, offers[task]) for task in found if task in offers]

    def _repeats(self, tasks: list[int]) -> dict[int, list[Answer]]:
        found: dict[int, list[Answer]] = {task: [] for task in tasks}
        marking = [question for question in self._visible if question.job is TaskType.SPANS]
        for question in marking if tasks else ():
            for place, answer in repeats(question, self.pool, self.table, self.pool.rows(tasks)):
                found[tasks[place]].append(answer)
        return found

    def _shown(self, offer: Offer, repeated: Sequence[Answer]) -> tuple[Answer, ...]:
        likely = [
            proposal.answer
            for proposal in offer.proposals
            if (name := proposal.answer.question) in self._active
            and (not self._is_auto or proposal.confidence >= self._record(name).least_confidence)
        ]
        # What people have marked overrules the model, unless that finds it inside a longer span.
        kept: list[Answer] = []
        for repeat in repeated:
            if not any(_is_inside(repeat, longer) for longer in likely) and not any(
                map(repeat.rivals, kept)
            ):
                kept.append(repeat)
        answers = [*kept, *(answer for answer in likely if not any(map(answer.rivals, kept)))]
        return tuple(sorted(_complete({*answers}, self.settings.questions)))


def _can_be_asked(question: Question, suggested: Set[str]) -> bool:
    """Whether the spans that it is about, and the answers that reveal it, are suggested too."""
    needed = [
        question.marked_in,
        *(condition.questions for condition in question.conditions if not condition.unless),
    ]
    return all(not suggested.isdisjoint(names) for names in needed if names)


def _is_inside(span: Answer, other: Answer) -> bool:
    if not span.rivals(other) or span.about == other.about:
        return False
    ((start, end),) = span.about
    ((other_start, other_end),) = other.about
    return other_start <= start and end <= other_end


def _complete(answers: Set[Answer], questions: Sequence[Question]) -> list[Answer]:
    """Without the answers that depend on a span, or another answer, that is not suggested."""
    marked_in = {question.name: question.marked_in for question in questions}

    def has_its_spans(answer: Answer) -> bool:
        markers = marked_in[answer.question]
        spans = {span.about[0] for span in answers if span.question in markers}
        return not markers or spans.issuperset(answer.about)

    return asked_only(filter(has_its_spans, answers), questions)
