"""Errors whose message is written for the person who can fix the cause."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

Shape = TypeVar("Shape", bound=BaseModel)


class LabelthriftError(Exception):
    """The message names the cause and the next step, and holds no token."""


class FileError(LabelthriftError):
    """A fault in a file. Its message completes a sentence that begins with the file's name."""


class NotConnectedError(LabelthriftError):
    """The project is not connected. The message is for a command, so a page has its own."""


class OptionError(LabelthriftError):
    """A wrong value of an option.

    Its message names the option as a flag. A page calls `worded` with the field's title.
    """

    def __init__(self, option: str, before: str, after: str) -> None:
        """`before` and `after` are the parts of the message around the option's name."""
        self.option = option
        self._around = (before, after)
        super().__init__(self.worded(flag_of(option)))

    def worded(self, name: str) -> str:
        """The message, with the option called by this name."""
        return name.join(self._around)


def flag_of(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def parsed(shape: type[Shape], row: object, position: int) -> Shape:
    """Validate a file's record, or raise its first fault with the record's number."""
    try:
        return shape.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the record"
        raise FileError(
            f"has a fault in record {position + 1}, at {where}: {problem['msg'].lower()}. "
            "Correct or remove that record."
        ) from None
