"""Change a project's options, from a command, the dashboard or Label Studio's "extra params"."""

import json
from collections.abc import Mapping
from contextlib import suppress

from labelthrift.core.errors import OptionError
from labelthrift.core.selections import AUTO
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.projects import get_project
from labelthrift.labelstudio.layout import UnreadFile
from labelthrift.labelstudio.task_data import UNSTORABLE
from labelthrift.service.actions.option_checks import check_labels, checked, with_files_read
from labelthrift.service.live.usage import schema_of
from labelthrift.service.options import OPTIONS, as_text
from labelthrift.service.settings import Settings
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Source
from labelthrift.service.store.tables import Project

# The key that stands for extra params which cannot be read.
UNREADABLE = "?"
LONGEST_QUOTE = 60


def change_options(
    settings: Settings, store: ProjectStore, changes: Mapping[str, object], source: Source
) -> list[str]:
    """Returns notes."""
    project = store.get()
    if project.link is None:
        raise store.not_connected()
    changes = checked(changes, store, lambda: open_studio(settings))
    options, job, questions = project.options.changed(changes), None, project.questions
    is_narrowed = (options.control, options.job) != (project.options.control, project.options.job)
    has_file = any(isinstance(each, UnreadFile) for each in changes.values())
    if is_narrowed or has_file or (options.focus and not questions):
        with open_studio(settings) as studio:
            remote = get_project(studio, store.id)
            schema = schema_of(studio, store, remote, options)
        job, questions = schema.job, schema.questions
        changes = with_files_read(changes, remote, schema)
    notes = check_labels(changes, questions, project.renames)
    store.change_options(changes, source, job)
    return notes


def follow_extra_params(store: ProjectStore, params: object) -> None:
    """Apply the options that differ from last time. Label Studio sends them again and again."""
    if params is None:  # also sent while it checks an update that leaves them out
        return
    asked = _options_in(params)
    before = store.swap_extra_params(asked)
    apply_extra_params(store, {name: it for name, it in asked.items() if before.get(name) != it})


def apply_extra_params(store: ProjectStore, changes: Mapping[str, str]) -> None:
    """Never raises, or Label Studio would take the backend for broken. Status shows a refusal."""
    if changes and (project := store.find()) and project.link and not extra_params_refusal(project):
        with suppress(OptionError):  # they clash with a choice that was made elsewhere
            store.change_options(changes, Source.STUDIO)


def extra_params_refusal(project: Project) -> str | None:
    asked = project.extra_params or {}
    if UNREADABLE in asked:
        problem, advice = "are not JSON", 'Write them as {"strategy": "auto"}.'
    else:
        try:
            project.options.changed(asked).check_fit(project.job)
        except OptionError as error:
            value = ascii(asked.get(error.option, AUTO))[1:-1][:LONGEST_QUOTE]
            problem, advice = (
                f'ask for the {error.option} "{value}"',
                error.worded(f'"{error.option}"'),
            )
        else:
            return None
    return f"The model's extra params in Label Studio {problem}, and are ignored. {advice}"


def _options_in(params: object) -> dict[str, str]:
    """The settings page sends its text box as a string, and the API may send an object."""
    if isinstance(params, str) and params.strip():
        with suppress(ValueError, RecursionError):
            params = json.loads(params)
    if not isinstance(params, dict):
        return {UNREADABLE: ""} if str(params).strip() else {}
    given = {key.lower().replace("-", "_"): it for key, it in params.items() if it is not None}
    return {
        name: UNSTORABLE.sub("\ufffd", as_text(given[name])) for name in OPTIONS if name in given
    }
