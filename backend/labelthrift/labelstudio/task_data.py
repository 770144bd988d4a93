"""The text in a task's data."""

import re
from collections.abc import Mapping
from enum import StrEnum

from labelthrift.core.limits import LONGEST_TEXT
from labelthrift.core.values import PART_BREAK

# Label Studio files the lines of an imported .txt file under this key.
PLAIN_TEXT_KEY = "$undefined$"
# Neither a database nor spaCy takes these, and the last is ours. One character replaces each, so
# offsets hold.
UNSTORABLE = re.compile(f"[\x00\ud800-\udfff{PART_BREAK}]")


class SetAside(StrEnum):
    """Why a task is in no queue. The names are stored."""

    NO_TEXT = "tasks set aside because their text is missing, empty or not a string"
    TOO_LONG = f"tasks set aside because their text is over {LONGEST_TEXT:,} characters"
    ELSEWHERE = "tasks set aside because their file is not served by Label Studio"
    NO_FILE = "tasks set aside because Label Studio refused their file (`connect` tries again)"
    TOO_FEW_SPANS = "tasks set aside because they come with no span to type, or no pair to link"


def shown_text(data: Mapping[str, object], key: str) -> str:
    """Empty where there is none."""
    value: object = data
    for part in [key] if key in data else key.split("."):
        value = value.get(part) if isinstance(value, Mapping) else None
    if value is None:
        value = data.get(PLAIN_TEXT_KEY)
    return UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else ""


def text_of(data: Mapping[str, object], key: str) -> str | SetAside:
    return checked_text(shown_text(data, key))


def checked_text(text: str) -> str | SetAside:
    if not text.strip():
        return SetAside.NO_TEXT
    return SetAside.TOO_LONG if len(text) > LONGEST_TEXT else UNSTORABLE.sub("\ufffd", text)
