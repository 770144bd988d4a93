"""A file that a project starts from. It is stored, so a new field needs a default."""

from dataclasses import dataclass

from labelthrift.core.values import Answer, Span


@dataclass(frozen=True)
class LabelledText:
    text: str
    spans: tuple[Span, ...] = ()
    answers: tuple[Answer, ...] = ()
    unjudged: tuple[str, ...] = ()  # the labels that nobody checked it for


@dataclass(frozen=True)
class Upload:
    name: str
    texts: tuple[LabelledText, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()  # each with its label
    notes: tuple[str, ...] = ()  # on how it was read
    tags: tuple[str, ...] = ()  # the names of all the project's tags when it was read
