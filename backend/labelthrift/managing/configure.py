"""Change a project's options, from a command or the dashboard."""

from collections.abc import Mapping

from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.projects import get_project
from labelthrift.labelstudio.layout import UnreadFile
from labelthrift.live.usage import schema_of
from labelthrift.managing.option_checks import check_labels, check_llm, checked, with_files_read
from labelthrift.settings import Settings
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import ChangedIn


def change_options(
    settings: Settings, store: ProjectStore, changes: Mapping[str, object], source: ChangedIn
) -> list[str]:
    """Check and apply changes to a connected project's options. Returns notes on any uploads."""
    project = store.get()
    if project.link is None:
        raise store.not_connected()
    changes = checked(changes, store, lambda: open_studio(settings))
    options = project.options.changed(changes)
    job = None
    questions = project.questions
    is_narrowed = (options.control, options.job) != (project.options.control, project.options.job)
    has_file = any(isinstance(change, UnreadFile) for change in changes.values())
    # These changes can be checked only against the labelling config as it is now.
    if is_narrowed or has_file or ((options.focus or options.llm) and not questions):
        with open_studio(settings) as studio:
            remote = get_project(studio, store.id)
            schema = schema_of(studio, store, remote, options)
        job = schema.job
        questions = schema.questions
        changes = with_files_read(changes, remote, schema)
    check_llm(settings, changes, options, questions)
    notes = check_labels(changes, questions, project.renames)
    store.change_options(changes, source, job)
    return notes
