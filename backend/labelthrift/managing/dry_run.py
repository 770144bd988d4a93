"""What `connect` would find and change. It writes nothing, here or in Label Studio."""

from collections import Counter
from collections.abc import Iterator, Mapping

from labelthrift.core.language import detect_language, sample_of
from labelthrift.core.selections import AUTO, NONE
from labelthrift.core.values import usable_seconds
from labelthrift.encoders.choice import default_encoder
from labelthrift.findings import hours_text
from labelthrift.labelstudio.api import predictions, tasks
from labelthrift.labelstudio.api.client import Studio, open_studio
from labelthrift.labelstudio.api.people import members
from labelthrift.labelstudio.api.text_files import TextFiles
from labelthrift.labelstudio.ordering import BY_ASCENDING_SCORE, QUEUE_VERSION
from labelthrift.labelstudio.results import labels_in
from labelthrift.labelstudio.schema import Schema
from labelthrift.live import their_predictions
from labelthrift.live.notes import described, unlearned
from labelthrift.live.project_ordering import own_ordering
from labelthrift.live.task_reader import TaskReader
from labelthrift.managing.budget import budget
from labelthrift.managing.connection import Plan, plan_connection
from labelthrift.managing.llm_offer import llm_offer
from labelthrift.options import OFF, QueueMode
from labelthrift.settings import Settings
from labelthrift.store.projects import ProjectStore
from labelthrift.suggestions.records import Suggest

# A dry run describes the project by this many of its first tasks.
SAMPLED_TASKS = 2000
# Texts in files cost a request each, so it reads only this many.
SAMPLED_FILES = 20


def describe_connection(
    settings: Settings, store: ProjectStore, changes: Mapping[str, object]
) -> str:
    """Describe what the project holds, and what connecting it would change."""
    with open_studio(settings) as studio:
        plan = plan_connection(studio, store, changes)
        description = [*_texts(studio, plan), *_work(studio, store.id, plan.schema)]
        return "\n".join(
            [
                f'Found in project {store.id}, "{plan.remote.title}":',
                *(f"  {line}" for line in description),
                "Connecting would:",
                *(f"  {line}" for line in _changes(studio, plan)),
                "Nothing was changed.",
            ]
        )


def _texts(studio: Studio, plan: Plan) -> Iterator[str]:
    """Describe the project's questions and texts, from a sample of its first tasks."""
    remote = plan.remote
    schema = plan.schema
    yield from (*described(schema), *map(str, unlearned(schema)))
    where = "in files named by" if schema.from_files else "under"
    fields = ", ".join(f'"{source.value.removeprefix("$")}"' for source in schema.sources)
    yield f"{remote.tasks:,} tasks, with their text {where} {fields}."
    count = SAMPLED_FILES if schema.from_files else SAMPLED_TASKS
    reader = TaskReader(schema, TextFiles(studio, remote.id), remote.ordering.model_version)
    sample = [reader.read(task, {}) for task in tasks.tasks_after(studio, remote.id, 0, count)]
    texts = [task.document.text for task in sample if not task.set_aside]
    yield from budget(texts, remote.tasks, schema, plan.options.control_share)
    for reason, number in Counter(task.set_aside for task in sample if task.set_aside).items():
        yield f"Among the first {len(sample):,}, {number:,} {reason}."
    language = plan.options.language or detect_language(sample_of(texts))
    if (encoder := plan.options.encoder) == AUTO:
        encoder = default_encoder(language, schema.job) if schema.questions else NONE
    yield f"The language would be {language}, and the encoder {encoder}."
    if remote.overlap > 1:
        yield f"Each task gets {remote.overlap} annotations."


def _work(studio: Studio, project_id: int, schema: Schema) -> Iterator[str]:
    """Describe the annotations so far: their number, their time, their labels and their authors."""
    people: Counter[int] = Counter()
    labels = Counter({label: 0 for question in schema.questions for label in question.labels})
    labelled = set()
    seconds = list[float]()
    for task in tasks.tasks_where(studio, project_id, tasks.ANNOTATED):
        for annotation in (annotation for annotation in task.annotations if not annotation.skipped):
            labelled.add(task.id)
            people[annotation.annotator] += 1
            seconds += filter(None, [usable_seconds(annotation.lead_time)])
            labels.update(labels_in(annotation.result, schema))
    if not people:
        yield "No annotations yet."
        return
    yield (
        f"{people.total():,} annotations of {len(labelled):,} tasks. {len(seconds):,} have a lead "
        f"time, {hours_text(sum(seconds) / 3600)} in all."
    )
    if labels:
        yield f"Examples: {', '.join(f'{label} {count:,}' for label, count in labels.items())}."
    names = {person: member.name for person, member in members(studio).items()}
    for person, count in sorted(people.items()):
        yield f"Annotator {person}, {names.get(person, 'a deleted user')}: {count:,}."


def _changes(studio: Studio, plan: Plan) -> Iterator[str]:
    """List what connecting would do, a sentence for each step."""
    remote = plan.remote
    options = plan.options
    job = plan.schema.job
    if plan.known and plan.known.link:
        yield "Keep the model and the webhook that it has, and read the project again."
    else:
        yield "Add a model and a webhook, and copy the texts and annotations to its own database."
    if options.strategy == OFF:
        yield "Leave the order alone, since the strategy is off."
        return
    if not plan.schema.questions:
        yield "Order the tasks by their variety per predicted second."
    else:
        yield f"Train on the annotations, and order the tasks by {options.strategy_for(job)}."
    yield from plan.notes
    if options.llm:
        offer, prompt = llm_offer(studio, remote, plan.schema, options.llm_limit)
        yield from (offer, *(f"    {line}" for line in prompt.splitlines()))
    if options.encoder != NONE and plan.schema.questions:
        yield "Fetch the encoder, and encode the texts on this side in the background."
    ordering = own_ordering(plan.known, remote.ordering) if plan.known else remote.ordering
    yield f'Set the task sampling from "{ordering.sampling}" to "{BY_ASCENDING_SCORE}".'
    yield f'Set the model version from "{ordering.model_version}" to "{QUEUE_VERSION}".'
    yield f"Add a prediction to {'every' if job.spans_per_instance else 'each queued'} task."
    versions = predictions.count_by_version(studio, remote.id)
    name = their_predictions.wanted_name(options, ordering, job)
    theirs = their_predictions.find(studio, remote.id, name, versions)
    yield from map(str, their_predictions.findings(options, name, theirs))
    suggest = options.suggest(job, theirs is not None) if plan.schema.questions else Suggest.NONE
    if suggest is Suggest.AUTO:
        yield "Suggest the model's answers while they are right often enough."
    elif not (theirs or suggest is Suggest.ALWAYS or job.spans_per_instance):
        yield "Show no pre-annotations."
    if options.queues is QueueMode.PERSONAL and remote.overlap == 1:
        yield "Add a tab for each member."
    yield "Leave tasks, annotations and other models' predictions as they are."
