"""The sentences in which a round explains itself to a manager."""

from collections.abc import Mapping, Sequence

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Judgement
from labelthrift.features.pool import Pool
from labelthrift.labelstudio.data_notes import count_notes
from labelthrift.labelstudio.schema import Schema
from labelthrift.live.scores import PERSONAL_BANDS
from labelthrift.options import ProjectOptions, QueueMode
from labelthrift.selection.activity import Activity
from labelthrift.store.records import FEWEST_BY_LEAD, NO_MODEL, StopAdvice
from labelthrift.strategies.registry import RANDOM
from labelthrift.training.head_start import unknown_labels
from labelthrift.training.pa import PATIENCE
from labelthrift.training.settings import Learned, RoundSettings, WarmUp
from labelthrift.training.state import DEFAULT_STREAM, RoundState
from labelthrift.training.stop_rule import THRESHOLD, WINDOW, Stopping

OFF_REASON = "The strategy is off, so Label Studio serves tasks by the project's own settings."
STILL_SHOWN = "The editor still gets each task's given spans from labelthrift's predictions."
STILL_READING = "The project is still being read. Meanwhile, the order goes by the tasks so far."
INSTANCES = {TaskType.CHOICES: "tasks", TaskType.TYPING: "spans", TaskType.RELATIONS: "pairs"}
MOST_NAMED = 5
FEWEST_OUTSIDE = 3  # tasks in a row


def stop_reason(stopping: Stopping) -> str:
    if len(stopping.history) < WINDOW:
        return f"Too early to tell: {len(stopping.history)} of {WINDOW} batches have been compared."
    if stopping.stability is None:
        return "The model says the same of nearly everything that is unlabelled."
    figures = f"agreement {stopping.stability:.3f} over the last {WINDOW} batches"
    if not stopping.advised:
        return f"Predictions still move ({figures}, below {THRESHOLD})."
    advice = f"Predictions have settled ({figures})."
    if stopping.unsettled:
        names = _named(stopping.unsettled)
        return f"{advice} For {names} they are absent or still move."
    return advice


def stop_advice(
    question: Question, learned: Learned, state: RoundState, by_lead: int | None
) -> StopAdvice:
    """`by_lead` counts the annotations of leads, and is None in a project without any."""
    stopping = state.stopping_of(question)
    if not state.queued:
        return StopAdvice(stopping.advised, "No task is left in the queue.")
    has_model = any(fitted.question.name == question.name for fitted in learned.models)
    if not has_model:
        return StopAdvice()
    if by_lead is None:
        return StopAdvice(stopping.advised, stop_reason(stopping))
    if by_lead < FEWEST_BY_LEAD:
        return StopAdvice(
            reason=f"The lead has labelled {by_lead:,} of at least {FEWEST_BY_LEAD} "
            "tasks, so the model may have settled on a mistake of the team."
        )
    reason = f"{stop_reason(stopping)} This is about the model with the lead's labels."
    return StopAdvice(stopping.advised, reason)


def described(schema: Schema) -> list[str]:
    return [
        f'"{question.name}" is learned as a {question.job} job, '
        f"with the labels {_named(question.labels)}."
        for question in schema.questions
    ] or [NO_MODEL]


def unlearned_notes(schema: Schema) -> list[str]:
    return [
        f'"{name}" is not learned, because it {why}. Its time counts.'
        for name, why in schema.unlearned
    ]


def queue_notes(options: ProjectOptions, overlap: int, state: RoundState) -> list[str]:
    if options.queues is QueueMode.SHARED:
        return []
    if overlap > 1:
        return [
            f"The queue is shared, because the project asks for {overlap} annotations per task "
            "and personal queues give each task to one person."
        ]
    tabs = state.queues.keys() - {DEFAULT_STREAM}
    if len(tabs) == len(PERSONAL_BANDS):
        return [f'All {len(tabs)} personal queues are taken. Anyone else uses "Label All Tasks".']
    return []


def stray_warnings(
    state: RoundState, activity: Activity, names: Mapping[int, str], now: float
) -> list[str]:
    return [
        f"{names.get(person, 'Somebody')} is labelling outside the queue: their last {count:,} "
        "tasks were not served by it, and do not count as chosen. A bookmark to the editor does "
        "that. They "
        + (
            "should use their link on the team's page."
            if person in state.queues
            else 'should open the project and press "Label All Tasks".'
        )
        for person, count in state.strays.items()
        if count >= FEWEST_OUTSIDE and not activity.is_idle(person, now)
    ]


def unanswered_notes(tasks: int) -> list[str]:
    note = (
        f"The project's own model gave no pre-annotation for {tasks} tasks at the head of the "
        "queue. Check it under Settings > Model. Label Studio asks only the first model there."
    )
    return [note] if tasks else []


def start_notes(
    options: ProjectOptions, settings: RoundSettings, versions: Mapping[str, int], pool: Pool
) -> list[str]:
    notes = []
    name = options.learn_from
    if name and not versions.get(name):
        known = f"There are {_named([*versions])}." if versions else "The project has none at all."
        notes.append(f'No predictions have the version "{name}" that --learn-from names. {known}')
    elif name and not any(pool.hints.gives(question).any() for question in settings.questions):
        notes.append(
            f'Nothing is learned from "{name}", because its predictions have none of the labels. '
            "Check their from_name and labels against the labelling config."
        )
    elif name:
        notes.append(f'The model also weighs the {versions[name]:,} predictions of "{name}".')
    if unknown := unknown_labels(options.focus, settings.questions):
        notes.append(f"No question has the label {_named(unknown)}. Give --focus another.")
    if settings.focus and settings.strategy_name == RANDOM:
        notes.append("--focus has no effect on the random order.")
    return notes


def redo_notes(tasks: int) -> list[str]:
    note = f"{tasks:,} tasks wait for somebody other than their author to label them again."
    return [note] if tasks else []


def rename_notes(renames: Mapping[str, str]) -> list[str]:
    return [
        f'A label was renamed. Where annotations or pre-annotations have "{old}", it is read as '
        f'"{new}", which the labelling config has.'
        for old, new in renames.items()
    ]


def left_out_notes(
    settings: RoundSettings, pool: Pool, annotations: Sequence[Judgement]
) -> list[str]:
    task_ids = pool.index.task_ids
    tests = set(task_ids[settings.test_tasks.hold(task_ids)].tolist())
    left_out = [
        judgement.task_id
        for judgement in annotations
        if not (judgement.trains or judgement.skipped or judgement.unread)
    ]
    notes = []
    if settings.test_tasks.ranges:
        notes.append(
            f"The test set has {len(tests):,} tasks, of which {len(tests & {*left_out}):,} are "
            "labelled. They train nothing, and are in no queue."
        )
    # A task that still waits for the encoder is withheld too, but by no option.
    readable = set(task_ids[pool.is_readable].tolist()) - tests
    if others := sum(task in readable for task in left_out):
        notes.append(
            f"{others:,} annotations are left out of training, as the options ask"
            f"{' or as copies of test tasks' if tests else ''}. Their tasks stay labelled, "
            "unless --redo names them."
        )
    if unread := sum(judgement.unread for judgement in annotations):
        notes.append(f"{unread:,} annotations were not read and are wrong, so they teach nothing.")
    return notes


def data_notes(learned: Learned, counts: Mapping[str, int]) -> list[str]:
    untimed = "annotations without a usable lead time, of which only the labels count"
    notes = count_notes({**counts, untimed: learned.untimed})
    if learned.models and learned.warm_up.missing:
        notes.append(
            f"PA is not fixed yet for {_named(learned.warm_up.missing)}: the randomly served tasks "
            "hold too few examples. Only controls and `--strategy random` add to them."
        )
    return notes


def reason(
    settings: RoundSettings,
    learned: Learned,
    state: RoundState,
    usable_tasks: int,
    unfinished: int | None,
) -> str:
    if not usable_tasks:
        return "The project has no task with text. Import some, and ordering will begin."
    if unfinished:
        return (
            f"No task is left to order, and {unfinished:,} still lack labels. Those were skipped "
            "or set aside, are test tasks, or wait for another annotator."
        )
    if unfinished == 0:
        return "No task is left to order: each has been labelled."
    if not settings.questions:
        order = "random order" if state.at_random else "order of their variety per predicted second"
        return f"{NO_MODEL} Tasks are served in {order}."
    if learned.can_order:
        work = (
            f"{learned.labelled_tasks:,} labelled tasks"
            if learned.labelled_tasks
            else "the labels' names, or on what it was given to start from"
        )
        return (
            f"Tasks are served in {settings.strategy_name} order, from a model trained on {work}."
        )
    return f"Tasks are served in random order until {_awaited(settings, learned.warm_up)}."


def _awaited(settings: RoundSettings, warm_up: WarmUp) -> str:
    progress = f"({warm_up.done:,} so far)"
    if settings.job is TaskType.SPANS:
        if warm_up.done < warm_up.needed:
            return f"{warm_up.needed:,} are labelled {progress}"
        return "an annotation marks an entity"
    what = f"randomly served {INSTANCES[settings.job]}"
    if warm_up.done < warm_up.needed:
        return f"{warm_up.needed:,} {what} are labelled {progress}"
    labels = settings.questions[0].labels
    missing = warm_up.missing or labels
    both = f"the {what} include one with and one without {_named(missing)}"
    if len(missing) == len(labels):
        return both
    return f"{both}, or number {PATIENCE * warm_up.needed:,} {progress}"


def _named(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - MOST_NAMED} more" if len(labels) > MOST_NAMED else ""
    return ", ".join(f'"{label}"' for label in labels[:MOST_NAMED]) + more
