"""What a task's data holds for the tags that show it."""

import re
from collections.abc import Mapping
from enum import StrEnum

from labelthrift.core.limits import DEEPEST_HTML, LONGEST_TEXT
from labelthrift.core.values import PART_BREAK

# Label Studio files the lines of an imported .txt file under this key.
PLAIN_TEXT_KEY = "$undefined$"
# Neither a database nor spaCy takes these, and the last is ours. One character replaces each, so
# offsets hold.
UNSTORABLE = re.compile(f"[\x00\ud800-\udfff{PART_BREAK}]")
VARIABLE = re.compile(r"\$([\w\[\].{}]+)")


class SetAside(StrEnum):
    """Why a task is in no queue. The names are stored."""

    NO_TEXT = "tasks set aside because their text is missing, empty or not a string"
    TOO_LONG = f"tasks set aside because their text is over {LONGEST_TEXT:,} characters"
    TOO_DEEP = f"tasks set aside because their HTML is nested over {DEEPEST_HTML} elements deep"
    ELSEWHERE = "tasks set aside because their file is on a host that is not in STORAGE_HOSTS"
    NO_FILE = "tasks set aside because their file could not be fetched"
    TOO_FEW_SPANS = "tasks set aside because they come with no span to type, or no pair to link"


def shown_value(data: Mapping[str, object], value: str) -> object:
    """What a tag with this `value` shows: one field, or a sentence with fields in it."""
    key = value.removeprefix("$")
    if key in data or VARIABLE.fullmatch(value):
        content = _field(data, key)
        return data.get(PLAIN_TEXT_KEY) if content is None else content
    filled = [_field(data, name) for name in VARIABLE.findall(value)]
    if all(field is None for field in filled):
        return None
    return VARIABLE.sub(lambda _: "" if (field := filled.pop(0)) is None else str(field), value)


def storable(value: object) -> str:
    """The value as text that a database takes. It is empty unless the value is a string."""
    return UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else ""


def why_unusable(text: str) -> SetAside | None:
    """Why a task with this text is set aside, or None if it can be used."""
    if not text.replace(PART_BREAK, "").strip():
        return SetAside.NO_TEXT
    return SetAside.TOO_LONG if len(text) > LONGEST_TEXT else None


def _field(data: Mapping[str, object], key: str) -> object:
    """Look up a key, or a path such as "notes[0].body". None if the data lacks it."""
    value: object = data
    for step in [key] if key in data else re.findall(r"[^.\[\]]+", key):
        if isinstance(value, list):
            value = {str(place): inner for place, inner in enumerate(value)}
        value = value.get(step) if isinstance(value, Mapping) else None
    return value
