"""Say what --llm would send, and where to, before anything is sent."""

from statistics import fmean

from labelthrift.core.errors import LabelthriftError
from labelthrift.findings import say
from labelthrift.labelstudio.api.client import Studio, open_studio
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.schema import Schema
from labelthrift.live.asking import prompt_of
from labelthrift.live.project_ordering import same_project
from labelthrift.live.usage import first_texts, schema_of
from labelthrift.llm.prompt import EXAMPLES
from labelthrift.settings import Settings
from labelthrift.store.projects import ProjectStore


def llm_offer(studio: Studio, remote: RemoteProject, schema: Schema, limit: int) -> tuple[str, str]:
    """Give a sentence on the host and the tokens to expect, and the prompt."""
    prompt = prompt_of(remote, schema.questions)
    if not prompt.questions:
        raise LabelthriftError(say("llm-has-no-question"))
    tokens = fmean([*map(prompt.tokens_for, first_texts(studio, remote.id, schema))] or [0])
    texts = min(limit, remote.tasks)
    host = studio.settings.llm_host
    about = float(f"{tokens * texts:.2g}")  # More than two digits would claim too much.
    offer = say("llm-offer", limit=limit, host=host, examples=EXAMPLES, texts=texts, tokens=about)
    return offer, prompt.instructions


def offer_for(settings: Settings, store: ProjectStore) -> tuple[str, str]:
    """Give the offer for a connected project, as Label Studio has it now."""
    project = store.get()
    with open_studio(settings) as studio:
        remote = same_project(studio, store, project)
        return llm_offer(
            studio,
            remote,
            schema_of(studio, store, remote, project.options),
            project.options.llm_limit,
        )
