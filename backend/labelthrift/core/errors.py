"""Errors whose message is written for the person who can fix the cause."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

Shape = TypeVar("Shape", bound=BaseModel)


class LabelthriftError(Exception):
    """The message names the cause and the next step, and holds no token."""


class FileError(LabelthriftError):
    """A fault in a file. Its message completes a sentence that begins with the file's name."""


def parsed(shape: type[Shape], row: object, position: int) -> Shape:
    try:
        return shape.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the record"
        raise FileError(
            f"has a fault in record {position + 1}, at {where}: {problem['msg'].lower()}. "
            "Correct or remove that record."
        ) from None
