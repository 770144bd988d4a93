"""Decide what each queued task shows."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from math import ceil, inf

from labelthrift.core.questions import Question, TaskType, asked_only
from labelthrift.core.values import Answer
from labelthrift.features.pool import Pool
from labelthrift.labels.resolve import LabelTable
from labelthrift.learners.evidence.weighed import Weighed
from labelthrift.learners.inference import Fitted
from labelthrift.selection.activity import WORKING_SECONDS, Activity
from labelthrift.suggestions.proposals import proposed
from labelthrift.suggestions.records import Offer, Suggest, Suggestions
from labelthrift.suggestions.repeats import repeats
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import DEFAULT_STREAM, RoundState


def offers_for(
    ranked: RoundState,
    last: RoundState,
    pool: Pool,
    activity: Activity,
    table: LabelTable,
    models: Sequence[Fitted],
    settings: RoundSettings,
    control_order: Sequence[int],
) -> Suggestions:
    """Make an offer for each task in the `ranked` queues, apart from the checks."""
    before = last.suggestions
    tasks = sorted({*ranked.queued} - ranked.checks.keys())
    if settings.suggest not in (Suggest.AUTO, Suggest.ALWAYS):
        controls = ranked.controls.keys() & tasks
        return replace(before, offers=dict.fromkeys(controls, Offer(is_left_blank=True)), active=())
    visible = [
        question for question in settings.questions if question.name not in settings.hidden_answers
    ]
    modelled = {fitted.question.name for fitted in models}
    suggestible = [question for question in visible if question.name in modelled]
    blank = ranked.must_be_blank
    is_auto = settings.suggest is Suggest.AUTO
    if is_auto:
        suggestible = [
            question for question in suggestible if _helps(question, before, models, pool)
        ]
        # These become controls if the work goes on. Meanwhile they are a random sample of the
        # chosen tasks, against which the effect of suggestions is measured.
        blank.update(control_order[: ceil(settings.control_share * len(control_order))])
    # A question's answers are shown from this confidence on, and not at all if it is missing here.
    least_confidence = {
        question.name: before.record_of(question.name).least_confidence if is_auto else 0
        for question in suggestible
        if _can_be_asked(question, {other.name for other in suggestible})
    }
    active = tuple(least_confidence)

    offers = dict.fromkeys(tasks, Offer()) | proposed(models, pool, tasks)
    if (ranked.plan, active) == (last.plan, before.active):
        # An editor fetches its next task at Submit, so a newer offer for that would not be seen.
        for task in _in_hand(last, activity, settings, ranked.ranked_at) & before.offers.keys():
            if task in offers and offers[task].text_hash == before.offers[task].text_hash:
                offers[task] = before.offers[task]
    repeated: dict[int, list[Answer]] = {task: [] for task in tasks if task not in blank}
    for question in visible:
        if repeated and question.job is TaskType.SPANS:
            for task, answer in repeats(question, pool, table, pool.rows(repeated)):
                repeated[task].append(answer)
    for task, offer in offers.items():
        shown = [] if task in blank else _shown(offer, repeated[task], least_confidence)
        complete = sorted(_complete({*shown}, settings.questions))
        offers[task] = replace(offer, shown=tuple(complete), is_left_blank=task in blank)
    return replace(before, offers=offers, active=active)


def _helps(
    question: Question, suggestions: Suggestions, models: Sequence[Fitted], pool: Pool
) -> bool:
    """Whether the model's answers to this question are good enough to suggest.

    A model with a head start is trusted until its record says otherwise.
    """
    if (verdict := suggestions.record_of(question.name).is_good_enough) is not None:
        return verdict
    of_question = (fitted.model for fitted in models if fitted.question.name == question.name)
    has_evidence = any(isinstance(model, Weighed) for model in of_question)
    has_names = bool(question.descriptions) and pool.vectors is not None
    return has_evidence or has_names or bool(question.labels_given(pool.earlier))


def _in_hand(last: RoundState, activity: Activity, settings: RoundSettings, now: float) -> set[int]:
    """The first waiting tasks of the `last` queues: one for each person who is at work there."""
    homes = [
        person if person in settings.tab_owners else DEFAULT_STREAM
        for person in activity.working
        if now - activity.last_submitted[person] < WORKING_SECONDS
    ]
    in_hand = set[int]()
    for owner, queue in last.queues.items():
        waiting = [task for task in queue.tasks if task not in activity.finished]
        in_hand.update(waiting[: homes.count(owner)])
    return in_hand


def _shown(
    offer: Offer, repeated: Sequence[Answer], least_confidence: Mapping[str, float]
) -> list[Answer]:
    """Choose what a task shows, from the `repeated` phrases and the model's likely answers.

    What people have marked overrules the model, unless that finds it inside a longer span.
    """
    likely = [
        proposal.answer
        for proposal in offer.proposals
        if proposal.confidence >= least_confidence.get(proposal.answer.question, inf)
    ]
    kept: list[Answer] = []
    for repeat in repeated:
        is_overruled = any(_is_inside(repeat, longer) for longer in likely)
        if not (is_overruled or any(map(repeat.rivals, kept))):
            kept.append(repeat)
    return kept + [answer for answer in likely if not any(map(answer.rivals, kept))]


def _can_be_asked(question: Question, suggested: Set[str]) -> bool:
    """Whether the spans that it is about, and the answers that reveal it, are suggested too."""
    needed = [
        question.marked_in,
        *(condition.questions for condition in question.conditions if not condition.unless),
    ]
    return all(not suggested.isdisjoint(names) for names in needed if names)


def _is_inside(span: Answer, other: Answer) -> bool:
    """Whether a span lies within a longer one that is its rival."""
    if not span.rivals(other) or span.about == other.about:
        return False
    ((start, end),) = span.about
    ((other_start, other_end),) = other.about
    return other_start <= start and end <= other_end


def _complete(answers: Set[Answer], questions: Sequence[Question]) -> list[Answer]:
    """Drop the answers that depend on a span, or on another answer, that is not suggested."""
    marked_in = {question.name: question.marked_in for question in questions}

    def has_its_spans(answer: Answer) -> bool:
        """Whether every marked span that this answer is about is suggested too."""
        markers = marked_in[answer.question]
        spans = {span.about[0] for span in answers if span.question in markers}
        return not markers or spans.issuperset(answer.about)

    return asked_only(filter(has_its_spans, answers), questions)
