"""The dashboard's forms for options: what was edited, and why it was refused."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from labelthrift.core.errors import LabelthriftError, NotConnectedError, OptionError
from labelthrift.core.limits import LARGEST_UPLOAD
from labelthrift.core.selections import AUTO, renaming
from labelthrift.files.uploads import upload_of
from labelthrift.labelstudio.layout import UnreadFile
from labelthrift.options import OPTIONS, ProjectOptions, as_text
from labelthrift.store.tables import Project

FLAG = re.compile(r"`[^`]*`|--(?:no-(?=pre-annotate\b|re-check|hand-over))?([a-z][a-z0-9-]+)")
OTHER_FIELDS = {"backend_url": "This server's address"}


@dataclass(frozen=True)
class Edits:
    """Only the fields that were edited, so an old page never undoes somebody else's change."""

    typed: dict[str, str]
    before: dict[str, str]  # what those fields held when the page was made
    files: dict[str, tuple[str, bytes]]  # each one's name and content

    @property
    def changes(self) -> dict[str, object]:
        """The edits as changes to the options. A file is read later, by the project's layout."""
        changes: dict[str, object] = {
            name: _as_option(name, text.strip()) for name, text in self.typed.items()
        }
        for name, (file_name, content) in self.files.items():
            changes[name] = UnreadFile(file_name, partial(upload_of, name, file_name, content))
        return changes

    def check_against(self, current: Mapping[str, str]) -> None:
        """Refuses a field that somebody else has changed since the page was made."""
        for name, shown in self.before.items():
            if current[name] not in (shown, self.typed[name]):
                now = f"was changed to {current[name] or 'nothing'} after this page was opened."
                raise OptionError(name, "", f" {now} Save again to replace that.")


@dataclass(frozen=True)
class Refusal:
    """A form to show again, with what was typed."""

    project: int = 0
    option: str = ""  # the field to show the message beside
    message: str = ""
    typed: Mapping[str, str] = field(default_factory=dict)
    # The name of each file that was chosen. A page cannot put it back into its field.
    files: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, error: LabelthriftError, project: int, edits: Edits, **others: str) -> "Refusal":
        """Word the error, and find the field that it is about.

        That is the error's own option, or else the first edited field whose flag the message names.
        `others` are what was typed into fields that are no options.
        """
        typed = edits.typed | others
        files = {name: file_name for name, (file_name, _) in edits.files.items()}
        flagged = (flag.replace("-", "_") for flag in FLAG.findall(str(error)))
        option = next((name for name in flagged if name in typed), "")
        option = error.option if isinstance(error, OptionError) else option
        return cls(project, option, page_message(error), typed, files)


def page_message(error: Exception) -> str:
    """Word an error for somebody in a browser, who knows of no database or parser."""
    if isinstance(error, NotConnectedError):
        return "This project is not connected. Connect it in the list of projects."
    if isinstance(error, RequestValidationError):
        return "This address or form has a value that the page does not take. Go back, and reload."
    return error.detail if isinstance(error, HTTPException) else str(error)


def _as_option(name: str, text: str) -> str:
    """Turn a field's text into an option's: empty means `auto`, and a share is in percent."""
    if not text:
        return AUTO
    is_percent = OPTIONS[name].kind == "percent" and text.lower() != AUTO
    return f"{text.removesuffix('%')}%" if is_percent else text


async def edits_of(request: Request) -> Edits:
    """Read a submitted form, and keep its files and the fields that were edited.

    Beside each field, a hidden `was_NAME` holds what the page showed in it.
    """
    sent = (await request.form()).multi_items()
    form = {name: value for name, value in sent if isinstance(value, str)}
    # One byte over the limit is read, so that a file that is too large can be refused.
    files = {
        name: (value.filename, await value.read(LARGEST_UPLOAD + 1))
        for name, value in sent
        if name in OPTIONS
        and OPTIONS[name].kind == "file"
        and not isinstance(value, str)
        and value.filename
    }
    typed = {
        name: form[name]
        for name in OPTIONS
        if name in form and form[name] != form.get(f"was_{name}", "")
    }
    before = {name: form[f"was_{name}"] for name in typed if f"was_{name}" in form}
    return Edits(typed, before, files)


def field_texts(project: Project) -> dict[str, str]:
    return {name: field_text(name, project.options, project) for name in OPTIONS}


def field_text(name: str, options: ProjectOptions, project: Project) -> str:
    """An option as its field shows it. People are named by their email address."""
    value = options.strategy_for(project.job) if name == "strategy" else getattr(options, name)
    if OPTIONS[name].kind == "list":
        emails = {str(person): email for person, email in project.report.emails.items()}
        value = [renaming(word, lambda person: emails.get(person, person)) for word in value]
    if OPTIONS[name].kind == "percent":
        return f"{100 * float(str(value)):g}"
    return "" if OPTIONS[name].kind == "score" and value is None else as_text(value)


def saved_titles(names: str | None) -> list[str] | None:
    """The titles of the options that a form has just saved. None if no form was sent."""
    return (
        None
        if names is None
        else [OPTIONS[name].title for name in names.split(",") if name in OPTIONS]
    )


def in_field_names(message: str) -> str:
    """Reword a message for a page, with the title of its field in place of each flag.

    Commands stay as they are.
    """

    def titled(flag: re.Match[str]) -> str:
        # The pattern also matches a command in backticks, which has no name and so no title.
        name = (flag[1] or "").replace("-", "_")
        title = OPTIONS[name].title if name in OPTIONS else OTHER_FIELDS.get(name)
        is_off = flag[0].startswith("--no-") and not name.startswith("no_")
        if title is None:
            return flag[0]
        return f'Switching off "{title}"' if is_off else f'"{title}"'

    return FLAG.sub(titled, message)
