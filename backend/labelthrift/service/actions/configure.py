"""Change a project's options, from a command, the dashboard or Label Studio's "extra params"."""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.selections import words_of
from labelthrift.core.tokens import Tokenizer
from labelthrift.labelstudio.api.client import Studio, open_studio
from labelthrift.labelstudio.api.people import members
from labelthrift.labelstudio.api.projects import get_project
from labelthrift.labelstudio.config import parse_config
from labelthrift.service.settings import Settings
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Source
from labelthrift.service.store.tables import Project

# Stands for a strategy in extra params that cannot be read.
UNREADABLE = "?"
LONGEST_NAME = 60


def change_options(
    settings: Settings, store: ProjectStore, changes: Mapping[str, object], source: Source
) -> None:
    project = store.get()
    if project.link is None:
        raise store.not_connected()
    options = project.options.changed(**with_user_ids(changes, lambda: open_studio(settings)))
    if options.language != project.options.language:
        Tokenizer(options.language).check()
    job = project.job
    if (options.control, options.job) != (project.options.control, project.options.job):
        with open_studio(settings) as studio:
            config = get_project(studio, store.id).label_config
        job = parse_config(config, store.id, options.control, options.job).job
    options.check_fit(job)
    store.set_options(options, source, job=job)


def with_user_ids(
    changes: Mapping[str, object], studio: Callable[[], AbstractContextManager[Studio]]
) -> dict[str, object]:
    """Annotations name people by id, and managers know them by their email address."""
    resolved = dict(changes)
    for name in ("no_training_from", "no_timing_from"):
        given = changes.get(name)
        words = words_of(given) if isinstance(given, list | tuple) else []
        if any("@" in word for word in words):
            with studio() as opened:
                ids = {each.email.lower(): str(each.id) for each in members(opened).values()}
            if unknown := [word for word in words if "@" in word and word.lower() not in ids]:
                raise LabelthriftError(
                    f"Label Studio has no member {unknown[0]}. Give an address from its "
                    "Organization page, or the annotator's id."
                )
            resolved[name] = [ids.get(word.lower(), word) for word in words]
    return resolved


def follow_extra_params(store: ProjectStore, params: object) -> None:
    """Label Studio sends them at every look at its models. Only another strategy is a change."""
    if params is None:  # also sent while it checks an update that leaves them out
        return
    asked = _strategy_in(params)
    if store.note_asked_strategy(asked) and (project := store.find()) and project.link:
        apply_asked_strategy(store, project)


def apply_asked_strategy(store: ProjectStore, project: Project) -> None:
    if project.asked_strategy and not refusal_of_asked_strategy(project):
        options = project.options.changed(strategy=project.asked_strategy)
        store.set_options(options, Source.STUDIO)


def refusal_of_asked_strategy(project: Project) -> str | None:
    """Refusing the call instead would make Label Studio take the backend for broken."""
    asked, fitting = project.asked_strategy, project.options.choices_for(project.job)
    if not asked or asked in fitting:
        return None
    problem = "are not JSON" if asked == UNREADABLE else f'ask for the strategy "{asked}"'
    return (
        f"The model's extra params in Label Studio {problem}, and are ignored. Write them as "
        f'{{"strategy": "{fitting[0]}"}}, with one of {", ".join(fitting)}.'
    )


def _strategy_in(params: object) -> str:
    """The settings page sends its text box as a string, and the API may send an object."""
    if isinstance(params, str) and params.strip():
        with suppress(ValueError, RecursionError):
            params = json.loads(params)
    if not isinstance(params, dict):
        return UNREADABLE if str(params).strip() else ""
    named = next((value for key, value in params.items() if key.lower() == "strategy"), None)
    return ascii(str(named or "").strip().lower())[1:-1][:LONGEST_NAME]
