"""How a project's tasks are laid out, so that a file from elsewhere is read as they are."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from labelthrift.core.uploads import Upload
from labelthrift.labelstudio.schema import DataTag
from labelthrift.labelstudio.task_data import VARIABLE


@dataclass(frozen=True)
class Layout:
    sources: tuple[DataTag, ...]
    tags: tuple[str, ...]  # the name of each tag that takes answers, whether it is learned or not

    def sources_in(self, fields: Collection[str]) -> tuple[DataTag, ...]:
        """Adapt the sources to a file's fields, whose letter case may differ.

        The result is empty if the file has none of the fields that the sources show.
        """
        spelled = {field.casefold(): field for field in fields}
        shown = [field.casefold() for field in fields_of(self.sources)]
        missing = [field for field in shown if field not in spelled]
        if missing == shown:
            return ()
        # The file may have the one missing field under the usual name.
        if len(missing) == 1 and "text" in spelled.keys() - shown:
            spelled[missing[0]] = spelled["text"]
        return tuple(
            replace(
                source,
                value=VARIABLE.sub(
                    lambda variable: f"${spelled.get(variable[1].casefold(), variable[1])}",
                    source.value,
                ),
            )
            for source in self.sources
        )

    def tags_in(self, fields: Iterable[str]) -> list[str]:
        """The fields that are named after a tag."""
        names = {name.casefold() for name in self.tags}
        return [field for field in fields if field.casefold() in names]


NO_LAYOUT = Layout((), ())


@dataclass(frozen=True)
class UnreadFile:
    """A file that was given as an option. It is read once the project's layout is known."""

    name: str
    read: Callable[[Layout], Upload]


def fields_of(sources: Iterable[DataTag]) -> list[str]:
    """The keys of a task's data that these sources show."""
    names = (name for source in sources for name in VARIABLE.findall(source.value))
    return list(dict.fromkeys(name.partition(".")[0].partition("[")[0] for name in names))


def plain_sources(fields: Iterable[str]) -> tuple[DataTag, ...]:
    """A source of plain text for each of these fields."""
    return tuple(DataTag(field, f"${field}") for field in fields)
