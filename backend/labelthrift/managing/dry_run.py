"""What `connect` would find and change. It writes nothing, here or in Label Studio."""

from collections.abc import Mapping

from labelthrift.core.language import detect_language
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.live.notes import described
from labelthrift.live.usage import first_texts
from labelthrift.managing.budget import budget
from labelthrift.managing.connection import notes_on, plan_connection
from labelthrift.managing.llm_offer import llm_offer
from labelthrift.settings import Settings
from labelthrift.store.projects import ProjectStore

CHANGES = (
    "Connecting would add a model and a webhook, and copy the texts and annotations. Unless the "
    "strategy is off, it would set the task sampling and the model version, and add a prediction "
    "to each queued task. Tasks, annotations and other models' predictions stay as they are.\n"
    "Nothing was changed."
)


def describe_connection(
    settings: Settings, store: ProjectStore, changes: Mapping[str, object]
) -> list[str]:
    """Say, line by line, what the project holds and what connecting it would change."""
    with open_studio(settings) as studio:
        plan = plan_connection(studio, store, changes)
        remote = plan.remote
        schema = plan.schema
        options = plan.options
        texts = first_texts(studio, store.id, schema)
        lines = [
            f'"{remote.title}" has {remote.tasks:,} tasks and {remote.annotations:,} annotations.',
            *described(schema),
            *notes_on(plan, studio),
            *budget(texts, remote.tasks, schema, options.control_share),
            f"The language would be {options.language or detect_language(texts)}, and the strategy "
            f"{options.strategy_for(schema.job)}.",
        ]
        if options.llm:
            lines += llm_offer(studio, remote, schema, options.llm_limit)
    return [*lines, CHANGES]
