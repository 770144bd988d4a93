"""The findings in which a round explains itself to a manager."""

from collections.abc import Iterator, Mapping, Sequence

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Judgement
from labelthrift.features.pool import Pool
from labelthrift.findings import Finding, finding, say
from labelthrift.labelstudio.data_notes import counted, repair_warnings
from labelthrift.labelstudio.schema import Schema
from labelthrift.live.scores import PERSONAL_BANDS
from labelthrift.options import ProjectOptions, QueueMode
from labelthrift.selection.activity import Activity
from labelthrift.store.records import StopAdvice
from labelthrift.strategies.registry import RANDOM
from labelthrift.training.head_start import unknown_labels
from labelthrift.training.pa import PATIENCE
from labelthrift.training.settings import Learned, RoundSettings
from labelthrift.training.state import DEFAULT_STREAM, RoundState
from labelthrift.training.stop_rule import THRESHOLD, WINDOW, Stopping

INSTANCES = {TaskType.CHOICES: "tasks", TaskType.TYPING: "spans", TaskType.RELATIONS: "pairs"}
# Somebody is named once they have labelled this many tasks in a row that no queue had served.
FEWEST_OUTSIDE = 3


def stop_reason(stopping: Stopping) -> str:
    """Say whether the model's predictions have settled."""
    if len(stopping.history) < WINDOW:
        return say("stop-too-early", batches=len(stopping.history), window=WINDOW)
    if stopping.stability is None:
        return say("stop-uniform")
    code = "stop-partly-settled" if stopping.unsettled else "stop-settled"
    code = code if stopping.advised else "stop-moving"
    return say(code, stopping=stopping, window=WINDOW, threshold=THRESHOLD)


def stop_advice(
    question: Question, learned: Learned, state: RoundState, by_lead: int | None, needed: int
) -> StopAdvice:
    """Say whether to stop.

    The leads have labelled `by_lead` tasks of those that are `needed`. It is None without a lead.
    """
    stopping = state.stopping_of(question)
    if not state.queued:
        return StopAdvice(stopping.advised, say("stop-empty"))
    if not any(fitted.question.name == question.name for fitted in learned.models):
        return StopAdvice()
    if by_lead is None:
        return StopAdvice(stopping.advised, stop_reason(stopping))
    if by_lead < needed:
        return StopAdvice(reason=say("stop-waits-for-lead", tasks=by_lead, needed=needed))
    return StopAdvice(stopping.advised, say("stop-with-lead", reason=stop_reason(stopping)))


def described(schema: Schema) -> list[str]:
    """Say what is learned of each question."""
    return [say("learned", question=question) for question in schema.questions] or [say("no-model")]


def unlearned(schema: Schema) -> list[Finding]:
    """Name each tag of the config that no model learns, with the reason."""
    return [finding("unlearned", name=name, why=why) for name, why in schema.unlearned]


def about_queues(
    options: ProjectOptions, overlap: int, state: RoundState, to_redo: int
) -> Iterator[Finding]:
    """Say why somebody may lack a personal queue, and how many tasks wait to be redone."""
    if options.queues is QueueMode.PERSONAL and overlap > 1:
        yield finding("shared-by-overlap", overlap=overlap)
    elif len(state.queues.keys() - {DEFAULT_STREAM}) == len(PERSONAL_BANDS):
        yield finding("tabs-taken", tabs=len(PERSONAL_BANDS))
    if to_redo:
        yield finding("redo-waiting", tasks=to_redo)


def strays(
    state: RoundState, activity: Activity, names: Mapping[int, str], now: float
) -> Iterator[Finding]:
    """Name those who are at work outside the queues."""
    for person, tasks in state.strays.items():
        if tasks >= FEWEST_OUTSIDE and not activity.is_idle(person, now):
            code = "stray-with-tab" if person in state.queues else "stray"
            yield finding(code, name=names.get(person, "Somebody"), person=person, tasks=tasks)


def about_head_start(
    options: ProjectOptions, settings: RoundSettings, versions: Mapping[str, int], pool: Pool
) -> Iterator[Finding]:
    """Say what comes of --learn-from and --focus. `versions` counts other models' predictions."""
    name = options.learn_from
    if name and not versions.get(name):
        code = "learn-from-unknown" if versions else "learn-from-nothing"
        yield finding(code, name=name, versions=[*versions])
    elif name:
        has_labels = any(pool.hints.gives(question).any() for question in settings.questions)
        code = "learns-from" if has_labels else "learn-from-other-labels"
        yield finding(code, name=name, predictions=versions[name])
    if unknown := unknown_labels(options.focus, settings.questions):
        yield finding("focus-unknown", labels=unknown)
    if settings.focus and settings.strategy_name == RANDOM:
        yield finding("focus-at-random")


def left_out(
    settings: RoundSettings, pool: Pool, annotations: Sequence[Judgement]
) -> Iterator[Finding]:
    """Count the work that trains nothing, by the reason."""
    task_ids = pool.index.task_ids
    tests = set(task_ids[settings.test_tasks.hold(task_ids)].tolist())
    untrained = [
        judgement.task_id
        for judgement in annotations
        if not (judgement.trains or judgement.skipped or judgement.unread)
    ]
    if settings.test_tasks.ranges:
        yield finding("test-set", tasks=len(tests), labelled=len(tests.intersection(untrained)))
    # A task that still waits for the encoder is withheld too, but by no option.
    readable = set(task_ids[pool.is_readable].tolist()) - tests
    if count := sum(task in readable for task in untrained):
        yield finding("left-out-or-copies" if tests else "left-out", count=count)
    if count := sum(judgement.unread for judgement in annotations):
        yield finding("unread", count=count)


def about_data(learned: Learned, counts: Mapping[str, int]) -> Iterator[Finding]:
    """Say what was set aside or repaired, and warn if that is much."""
    untimed = "annotations without a usable lead time, of which only the labels count"
    yield from repair_warnings(counts, learned.marks)
    yield from counted({**counts, untimed: learned.untimed})
    if learned.models and learned.warm_up.missing:
        yield finding("pa-open", labels=learned.warm_up.missing)


def reason(
    settings: RoundSettings,
    learned: Learned,
    state: RoundState,
    usable_tasks: int,
    unfinished: int | None,
) -> str:
    """Say in which order tasks are served. `unfinished` is None while some are queued."""
    if not usable_tasks:
        return say("no-texts")
    if unfinished is not None:
        return say("unfinished" if unfinished else "all-labelled", tasks=unfinished)
    if not settings.questions:
        return say("no-model-at-random" if state.at_random else "no-model-by-variety")
    if learned.can_order:
        code = "ordering" if learned.labelled_tasks else "ordering-from-start"
        return say(code, strategy=settings.strategy_name, tasks=learned.labelled_tasks)
    warm_up = learned.warm_up
    is_short = warm_up.done < warm_up.needed
    if settings.job is TaskType.SPANS:
        return say("warm-up-tasks" if is_short else "warm-up-entity", warm_up=warm_up)
    labels = settings.questions[0].labels
    code = "warm-up-patience" if 0 < len(warm_up.missing) < len(labels) else "warm-up-examples"
    return say(
        "warm-up-instances" if is_short else code,
        warm_up=warm_up,
        instances=INSTANCES[settings.job],
        labels=labels,
        most=PATIENCE * warm_up.needed,
    )
