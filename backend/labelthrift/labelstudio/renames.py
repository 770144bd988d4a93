"""Labels that were renamed: in the config, and then in the annotations."""

from collections.abc import Iterator, Mapping
from typing import Any

from labelthrift.labelstudio.config_tags import SPAN_KINDS
from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.schema import Schema

LISTS_OF_LABELS = (*SPAN_KINDS, "choices")


def renames_between(old: Result, new: Result) -> dict[str, str]:
    """Compare two versions of one result, and find each label that another has replaced."""
    before = list(_labels(old))
    after = list(_labels(new))
    pairs = zip(before, after, strict=True) if len(before) == len(after) else ()
    return {old_name: new_name for old_name, new_name in pairs if old_name != new_name}


def in_force(renames: Mapping[str, str], schema: Schema) -> dict[str, str]:
    """Map each name that the config lacks to the one that it has for the same label.

    A rename works both ways. If the annotations were renamed first, their new name is read as the
    config's old one, until the config changes too.
    """
    in_config = {tag.stored(label) for tag in schema.tags for label in tag.question.labels}
    in_config |= {label for label, _ in schema.given.labels} if schema.given else set()
    pairs = [*((new, old) for old, new in renames.items()), *renames.items()]
    return {name: meant for name, meant in pairs if name not in in_config and meant in in_config}


def renamed(result: Any, renames: Mapping[str, str]) -> Any:
    """A result, or any part of one, with the new names."""
    if renames and isinstance(result, list):
        return [renamed(part, renames) for part in result]
    if renames and isinstance(result, dict):
        return {
            key: [renames.get(label, label) if isinstance(label, str) else label for label in value]
            if key in LISTS_OF_LABELS and isinstance(value, list)
            else renamed(value, renames)
            for key, value in result.items()
        }
    return result


def _labels(result: Result) -> Iterator[str]:
    """Every label in a result, in the order of its regions."""
    for region in result:
        match region:
            case {"value": dict(value)}:
                lists = (value.get(key) for key in LISTS_OF_LABELS)
                yield from (
                    str(label) for labels in lists if isinstance(labels, list) for label in labels
                )
