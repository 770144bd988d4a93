"""Refuse options that name a person, a task, a label, a language or a model that is not there."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import numpy as np

from labelthrift.core.errors import LabelthriftError, OptionError
from labelthrift.core.language import check_language
from labelthrift.core.questions import Question
from labelthrift.core.selections import AUTO, NONE, TaskRanges, person_and_time, renaming, words_of
from labelthrift.core.uploads import Upload
from labelthrift.encoders import hub
from labelthrift.encoders.files import CONFIG
from labelthrift.findings import say
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.people import members
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.api.tasks import has_task_between
from labelthrift.labelstudio.config_tags import tags_of
from labelthrift.labelstudio.layout import Layout, UnreadFile
from labelthrift.labelstudio.schema import Schema
from labelthrift.llm.prompt import askable
from labelthrift.options import WHOSE_OPTIONS, ProjectOptions, as_text
from labelthrift.settings import Settings
from labelthrift.store.mirror import Mirror
from labelthrift.store.projects import ProjectStore
from labelthrift.training.head_start import HeadStart, focus_labels

OpenStudio = Callable[[], AbstractContextManager[Studio]]


def checked(
    changes: Mapping[str, object], store: ProjectStore, studio: OpenStudio
) -> dict[str, object]:
    """Refuse changes that name a person, a language, a task or an encoder that is not there.

    It returns them with email addresses replaced by user ids, which is how annotations name people.
    """
    resolved = dict(changes)
    for name in changes.keys() & WHOSE_OPTIONS:
        resolved[name] = _user_ids(name, words_of([as_text(changes[name])]), store.mirror, studio)
    options = ProjectOptions().changed(resolved)
    if options.language:
        try:
            check_language(options.language)
        except LabelthriftError:
            advice = 'Give a code such as "en", "nl" or "zh", or "xx" for any language.'
            raise OptionError("language", "", f" cannot be {options.language}. {advice}") from None
    _check_tasks(TaskRanges.parse(options.test_tasks), store.mirror, studio)
    if options.encoder not in (AUTO, NONE):
        _check_encoder(options.encoder)
    return resolved


def with_files_read(
    changes: Mapping[str, object], remote: RemoteProject, schema: Schema
) -> dict[str, object]:
    """Return the changes with each uploaded file parsed, by the project's fields and tags."""
    tags = tags_of(remote.label_config, remote.id)
    names = [
        *(question.name for question in schema.questions),
        *(tag.name for tag in tags if tag.takes_answers),
    ]
    layout = Layout(schema.sources, tuple(dict.fromkeys(names)))
    read = dict(changes)
    for name, value in changes.items():
        if isinstance(value, UnreadFile):
            try:
                read[name] = value.read(layout)
            except LabelthriftError as error:
                raise OptionError(name, "", f" was refused. {error}") from None
    return read


def check_labels(
    changes: Mapping[str, object], questions: Sequence[Question], renames: Mapping[str, str] | None
) -> list[str]:
    """Refuse uploads or a focus whose labels fit no question. Returns notes on the uploads."""
    notes: list[str] = []
    for name, value in changes.items():
        if isinstance(value, Upload):
            start = HeadStart.of([value], questions, renames)
            if start.is_ambiguous or not (start.tasks or start.terms):
                raise OptionError(name, "", f" was refused. {' '.join(start.notes)}")
            notes += start.notes
    if "focus" in changes:
        # This raises if a label is unknown, and its result is not needed.
        focus_labels(ProjectOptions().changed({"focus": changes["focus"]}).focus, questions)
    return notes


def check_llm(
    settings: Settings,
    changes: Mapping[str, object],
    options: ProjectOptions,
    questions: Sequence[Question],
) -> None:
    """Refuse an LLM that has no server, or that there is nothing to ask."""
    if "llm" in changes and options.llm and settings.llm_host and not askable(questions):
        raise LabelthriftError(say("llm-has-no-question"))


def _check_encoder(name: str) -> None:
    """Refuse an encoder that is neither a model's folder nor a model on the hub.

    A hub that cannot be reached just now refuses nothing. The encode job keeps trying.
    """
    if Path(name).is_absolute():
        if not Path(name, CONFIG).is_file():
            problem = f" names {name}, which has no {CONFIG} here. Give a model's folder, which"
            raise OptionError("encoder", "", f"{problem} must be on every machine.")
        return
    with suppress(hub.EncoderError):
        try:
            hub.download(name, CONFIG, None)
        except hub.NoSuchModelError as error:
            raise OptionError("encoder", "", f" was refused. {error}") from None


def _user_ids(name: str, words: list[str], mirror: Mirror, studio: OpenStudio) -> list[str]:
    """Replace each person in an option's words by their user id, and refuse a stranger.

    A deleted user is still known by the id in their annotations.
    """
    people = [person for person, _ in map(person_and_time, words) if person]
    if not people:
        return words
    ids_by_name = {str(person): str(person) for person in mirror.annotators()}
    if not ids_by_name.keys() >= {*people}:
        with studio() as opened:
            for member in members(opened).values():
                ids_by_name |= dict.fromkeys((member.email.lower(), str(member.id)), str(member.id))
    if unknown := [word for word in people if word.lower() not in ids_by_name]:
        advice = "Give an address from Label Studio's Organization page."
        raise OptionError(name, "", f" names {unknown[0]}, who is no member. {advice}")
    return [renaming(word, lambda person: ids_by_name[person.lower()]) for word in words]


def _check_tasks(named: TaskRanges, mirror: Mirror, studio: OpenStudio) -> None:
    """Refuse a range of test tasks that holds none of this project's tasks.

    Label Studio is asked only about the ranges in which our copy has none.
    """
    ours = np.fromiter(mirror.text_hashes() if named.ranges else (), np.int64)
    if missing := [
        bounds
        for bounds in named.ranges
        if ours.searchsorted(bounds[0]) == ours.searchsorted(bounds[1] + 1)
    ]:
        with studio() as opened:
            for first, last in missing:
                if not has_task_between(opened, mirror.project_id, first, last):
                    ids = first if first == last else f"{first}-{last}"
                    problem = f" names {ids}, and this project has no such task."
                    raise OptionError("test_tasks", "", f"{problem} The ids are in its task list.")
