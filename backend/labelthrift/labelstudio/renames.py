"""Labels that were renamed: in the config, and then in the annotations."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from labelthrift.labelstudio.config_tags import SPAN_KINDS
from labelthrift.labelstudio.schema import Schema

LISTS_OF_LABELS = (*SPAN_KINDS, "choices")


def renames_between(old: Sequence[object], new: Sequence[object], schema: Schema) -> dict[str, str]:
    """From two versions of one result: where a label that has left the config became one in it."""
    before, after = list(_labels(old)), list(_labels(new))
    return (
        in_force(dict(zip(before, after, strict=True)), schema) if len(before) == len(after) else {}
    )


def in_force(renames: Mapping[str, str], schema: Schema) -> dict[str, str]:
    known = {label for each in schema.questions for label in each.labels}
    known |= {label for label, _ in schema.given.labels} if schema.given else set()
    return {old: new for old, new in renames.items() if old not in known and new in known}


def renamed(result: Any, renames: Mapping[str, str]) -> Any:
    """A result, or any part of one, with the new names."""
    if renames and isinstance(result, list):
        return [renamed(each, renames) for each in result]
    if renames and isinstance(result, dict):
        return {
            key: [renames.get(it, it) if isinstance(it, str) else it for it in value]
            if key in LISTS_OF_LABELS and isinstance(value, list)
            else renamed(value, renames)
            for key, value in result.items()
        }
    return result


def _labels(result: Sequence[object]) -> Iterator[str]:
    for region in result:
        match region:
            case {"value": dict(value)}:
                lists = (value.get(key) for key in LISTS_OF_LABELS)
                yield from (str(label) for it in lists if isinstance(it, list) for label in it)
