"""What is read from a labelling config: where the text is, and what is asked of it.

These are stored in databases and exported models, so a new field needs a default.
"""

from dataclasses import dataclass
from enum import StrEnum

from labelthrift.core.questions import Question, TaskType, first_job


class SourceKind(StrEnum):
    TEXT = "text"
    HTML = "html"
    TURNS = "turns"  # of a dialogue
    FIELDS = "fields"  # a table or a list, of which every value is read


@dataclass(frozen=True)
class DataTag:
    """A tag that shows some of a task's data."""

    name: str
    value: str  # as in the config, such as "$text"
    kind: SourceKind = SourceKind.TEXT
    from_files: bool = False  # the data holds the address of what is shown
    turn_key: str = "text"  # where a turn of a dialogue has its words
    inline: bool = False  # HTML is put into the editor's page, and is no document of its own
    base64: str = ""  # where the data is in Base64, the character set of its bytes


@dataclass(frozen=True)
class AnswerTag:
    """How results hold the answers to one question. Its name is their `from_name`."""

    question: Question
    to_name: str
    kind: str  # the `type` of its results
    paths: tuple[tuple[str, ...], ...] = ()  # for each label, where results hold it as a path
    # Each label that was renamed by giving it an alias, with that alias.
    aliases: tuple[tuple[str, str], ...] = ()

    def stored(self, label: str) -> str:
        """The name that results have for one of its labels."""
        return dict(self.aliases).get(label, label)


@dataclass(frozen=True)
class GivenTag:
    """The tag that shows the spans which come with each task."""

    name: str
    to_name: str
    kind: str
    labels: tuple[tuple[str, str], ...]  # in its order, each with the name that the editor shows


@dataclass(frozen=True)
class Schema:
    sources: tuple[DataTag, ...]  # the text's parts
    tags: tuple[AnswerTag, ...]
    given: GivenTag | None = None
    # Each other tag that takes answers, with the reason.
    unlearned: tuple[tuple[str, str], ...] = ()

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(tag.question for tag in self.tags)

    @property
    def job(self) -> TaskType:
        return first_job(self.questions)

    @property
    def from_files(self) -> bool:
        """Whether any part of the text is in a file that the task only names."""
        return any(source.from_files for source in self.sources)

    @property
    def hidden_answers(self) -> tuple[str, ...]:
        """The questions whose answers an annotator does not see at once.

        The editor shows a span's own label, and any other answer about it only after a click.
        """
        given_name = self.given and self.given.name
        return tuple(
            question.name
            for question in self.questions
            if question.job is TaskType.TYPING and question.name != given_name
        )

    @property
    def multi_label(self) -> set[str]:
        """The names of the questions that take several answers at once."""
        return {question.name for question in self.questions if not question.exclusive}

    @property
    def fewest_given(self) -> int:
        """How many given spans a task needs in order to teach anything."""
        needed = (
            question.job.spans_per_instance if question.is_about_given else 0
            for question in self.questions
        )
        return min(needed, default=0)

    @property
    def span_sources(self) -> dict[str, str]:
        """For each tag whose results have a place in the text, the name of its source."""
        placed = [tag for tag in self.tags if tag.question.job in (TaskType.SPANS, TaskType.TYPING)]
        given = {self.given.name: self.given.to_name} if self.given else {}
        return given | {tag.question.name: tag.to_name for tag in placed}
