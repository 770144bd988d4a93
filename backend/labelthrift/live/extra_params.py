"""Options that are given in the "extra params" of the model's settings in Label Studio."""

import json
from collections.abc import Mapping
from contextlib import suppress

from labelthrift.core.errors import OptionError
from labelthrift.core.selections import AUTO
from labelthrift.labelstudio.task_data import UNSTORABLE
from labelthrift.options import OPTIONS, as_text
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import ChangedIn
from labelthrift.store.tables import Project

# The key that stands for extra params which cannot be read.
UNREADABLE = "?"
# A refusal quotes at most this many characters of the value.
LONGEST_QUOTE = 60


def follow_extra_params(store: ProjectStore, params: object) -> None:
    """Apply the options that differ from last time. Label Studio sends them again and again."""
    if params is None:  # also sent while it checks an update that leaves them out
        return
    asked = _options_in(params)
    before = store.swap_extra_params(asked)
    apply_extra_params(
        store, {name: value for name, value in asked.items() if before.get(name) != value}
    )


def apply_extra_params(store: ProjectStore, changes: Mapping[str, str]) -> None:
    """Change a connected project's options as its extra params ask, unless they are refused.

    It never raises, or Label Studio would take the backend for broken. Status shows a refusal.
    """
    if changes and (project := store.find()) and project.link and not extra_params_refusal(project):
        with suppress(OptionError):  # they clash with a choice that was made elsewhere
            store.change_options(changes, ChangedIn.STUDIO)


def extra_params_refusal(project: Project) -> str | None:
    """Say why the project's extra params are ignored. None if nothing is wrong with them."""
    asked = project.extra_params or {}
    if UNREADABLE in asked:
        problem = "are not JSON"
        advice = 'Write them as {"strategy": "auto"}.'
    else:
        try:
            project.options.changed(asked).check_fit(project.job)
        except OptionError as error:
            value = ascii(asked.get(error.option, AUTO))[1:-1][:LONGEST_QUOTE]
            problem = f'ask for the {error.option} "{value}"'
            advice = error.worded(f'"{error.option}"')
        else:
            return None
    return f"The model's extra params in Label Studio {problem}, and are ignored. {advice}"


def _options_in(params: object) -> dict[str, str]:
    """Read the options that the extra params name, each with its value as text.

    The settings page sends its text box as a string, and the API may send an object.
    """
    if isinstance(params, str) and params.strip():
        with suppress(ValueError, RecursionError):
            params = json.loads(params)
    if not isinstance(params, dict):
        return {UNREADABLE: ""} if str(params).strip() else {}
    given = {
        key.lower().replace("-", "_"): value for key, value in params.items() if value is not None
    }
    return {
        name: UNSTORABLE.sub("\ufffd", as_text(given[name])) for name in OPTIONS if name in given
    }
