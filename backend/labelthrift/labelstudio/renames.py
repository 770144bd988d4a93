"""Labels that were renamed: in the config, and then in the annotations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from labelthrift.labelstudio.config_tags import SPAN_KINDS
from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.schema import AnswerTag, Schema

LISTS_OF_LABELS = (*SPAN_KINDS, "choices")


def renames_between(old: Result, new: Result) -> dict[str, str]:
    """Compare two versions of one result, and find each label that another has replaced."""
    before = list(_labels(old))
    after = list(_labels(new))
    pairs = zip(before, after, strict=True) if len(before) == len(after) else ()
    return {old_name: new_name for old_name, new_name in pairs if old_name != new_name}


def in_force(renames: Mapping[str, str], schema: Schema) -> dict[str, str]:
    """Map each name that the config lacks to the one that it has for the same label.

    Annotations may be renamed before the config is, and then keep their old name until it is.
    """
    in_config = {tag.stored(label) for tag in schema.tags for label in tag.question.labels}
    in_config |= {label for label, _ in schema.given.labels} if schema.given else set()
    pairs = [*((new, old) for old, new in renames.items()), *renames.items()]
    return {name: meant for name, meant in pairs if name not in in_config and meant in in_config}


def with_shown_names(schema: Schema, last: Schema) -> Schema:
    """Call a label what annotators see, if it has got its alias only since an earlier schema.

    That is how a label is renamed. One that had an alias from the start is known by its alias.
    """
    by_name = {tag.question.name: _new_names(tag, last) for tag in schema.tags}

    # A condition may name a label of any of the questions that it depends on.
    def called(label: str, questions: Sequence[str]) -> str:
        names = (by_name[name][label] for name in questions if label in by_name.get(name, ()))
        return next(names, label)

    tags = []
    for tag in schema.tags:
        question = tag.question
        new_names = by_name[question.name]
        question = replace(
            question,
            labels=tuple(new_names.get(label, label) for label in question.labels),
            shown_names=tuple(
                (alias, shown) if alias in new_names else (shown, alias)
                for shown, alias in question.shown_names
            ),
            conditions=tuple(
                replace(rule, labels=tuple(called(label, rule.questions) for label in rule.labels))
                for rule in question.conditions
            ),
        )
        aliases = tuple((shown, alias) for alias, shown in new_names.items())
        tags.append(replace(tag, question=question, aliases=aliases))
    return replace(schema, tags=tuple(tags))


def _new_names(tag: AnswerTag, last: Schema) -> dict[str, str]:
    """Map each alias that stands for a renamed label to the name that the editor shows."""
    # These are the names that the earlier schema knew without an alias, or as renamed.
    as_seen = set()
    for old in (old for old in last.tags if old.question.name == tag.question.name):
        as_seen |= {*old.question.labels} - {label for _, label in old.question.shown_names}
        as_seen |= {alias for _, alias in old.aliases}
    return {alias: shown for shown, alias in tag.question.shown_names if as_seen & {shown, alias}}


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
