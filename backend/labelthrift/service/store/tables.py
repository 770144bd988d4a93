"""The tables. Every change to them needs a migration."""

from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    JSON,
    BigInteger,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from labelthrift.core.language import ENGLISH
from labelthrift.core.selections import NONE
from labelthrift.core.values import Job
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.measures.records import Measurement
from labelthrift.engine.queues.state import RoundState
from labelthrift.labelstudio.config import Schema
from labelthrift.labelstudio.ordering import Ordering
from labelthrift.labelstudio.results import Result
from labelthrift.service.options import ProjectOptions
from labelthrift.service.store.records import (
    Bookmark,
    Encoding,
    Entry,
    Fit,
    FoundLanguage,
    Link,
    RecheckTab,
    Report,
    Source,
    Tab,
)


class Document(TypeDecorator[Any]):
    """A typed value in a text column, as JSON."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._adapter = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else self._adapter.dump_json(value, by_alias=True).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_json(value)


class Base(DeclarativeBase):
    type_annotation_map = {int: BigInteger, float: Double, str: Text}  # noqa: RUF012


def _key() -> Mapped[int]:
    """An id that Label Studio chose."""
    return mapped_column(primary_key=True, autoincrement=False)


class Project(Base):
    __tablename__ = "projects"

    id: Mapped[int] = _key()
    created_at: Mapped[str | None]
    title: Mapped[str | None]
    # The options that Label Studio last sent as the model's "extra params".
    extra_params: Mapped[dict[str, str] | None] = mapped_column(Document(dict[str, str]))
    options: Mapped[ProjectOptions] = mapped_column(
        Document(ProjectOptions), default=ProjectOptions()
    )
    job: Mapped[Job] = mapped_column(Document(Job), default=Job.SPANS)  # as last recognised
    link: Mapped[Link | None] = mapped_column(Document(Link))  # None while disconnected
    adopt: Mapped[bool] = mapped_column(default=False)  # Label Studio has called /setup for it
    bookmark: Mapped[Bookmark | None] = mapped_column(Document(Bookmark))
    found_language: Mapped[FoundLanguage | None] = mapped_column(Document(FoundLanguage))
    encoding: Mapped[Encoding | None] = mapped_column(Document(Encoding))
    report: Mapped[Report] = mapped_column(Document(Report), default=Report())

    # The settings to give back, those that we set, and when we last had to set them again.
    original: Mapped[Ordering | None] = mapped_column(Document(Ordering))
    imposed: Mapped[Ordering | None] = mapped_column(Document(Ordering))
    restored_at: Mapped[float | None]
    shown_at: Mapped[float] = mapped_column(default=0.0)  # the editor last showed our predictions
    tabs: Mapped[dict[int, Tab]] = mapped_column(Document(dict[int, Tab]), default=dict)
    plain_tab: Mapped[int | None]
    recheck_tab: Mapped[RecheckTab | None] = mapped_column(Document(RecheckTab))

    # A round is due when `wanted` is ahead of `done` or `wake_at` has passed, but not before
    # `retry_at`. Counters cannot lose an event that arrives during a round.
    wanted: Mapped[int] = mapped_column(default=0)
    done: Mapped[int] = mapped_column(default=0)
    wake_at: Mapped[float | None]
    retry_at: Mapped[float] = mapped_column(default=0.0)
    waiting_since: Mapped[float | None]  # due, and no round has begun
    attempts: Mapped[int] = mapped_column(default=0)  # rounds begun since the last success
    error: Mapped[str | None]
    activity: Mapped[str | None]  # how far a long round has come

    @property
    def language(self) -> str:
        found = self.found_language.code if self.found_language else ENGLISH
        return self.options.language or found

    @property
    def asked_encoder(self) -> str | None:
        option = self.options.encoder
        return None if option == NONE else f"{option} for {self.job} in {self.language}"

    @property
    def current_encoding(self) -> Encoding | None:
        """None until the encode chore has looked at the options as they are now."""
        is_current = self.encoding and self.encoding.asked == self.asked_encoder
        return self.encoding if is_current else None


class Progress(Base):
    """The large documents, apart from `projects` so that polling it stays cheap."""

    __tablename__ = "progress"

    project_id: Mapped[int] = _key()
    state: Mapped[RoundState] = mapped_column(Document(RoundState), default=RoundState())
    # None while Label Studio is being written to, so that a crash forces a fresh reading.
    entries: Mapped[dict[int, Entry] | None] = mapped_column(Document(dict[int, Entry]))


class StoredTask(Base):
    __tablename__ = "tasks"
    # These cover what each round asks of all tasks, so that it need not read the texts.
    __table_args__ = (
        Index("ix_tasks_usable", "project_id", "set_aside", "id", "text_hash"),
        Index("ix_tasks_given", "project_id", "given_content", "id"),
    )

    project_id: Mapped[int] = _key()
    id: Mapped[int] = _key()
    text_hash: Mapped[int]  # covers the given spans' offsets too
    set_aside: Mapped[str | None]
    span_problems: Mapped[dict[str, int] | None] = mapped_column(Document(dict[str, int]))
    given_content: Mapped[str | None]  # a fingerprint of `given`, unless that is empty
    given: Mapped[Result] = mapped_column(JSON)
    text: Mapped[str]
    address: Mapped[str | None]  # of the file that the text is from


class StoredAnnotation(Base):
    __tablename__ = "annotations"

    project_id: Mapped[int] = _key()
    task_id: Mapped[int] = _key()
    id: Mapped[int] = _key()
    annotator: Mapped[int]
    result: Mapped[list[object]] = mapped_column(JSON)
    lead_time: Mapped[float | None]
    submitted_at: Mapped[float]
    skipped: Mapped[bool]
    ground_truth: Mapped[bool]
    updated_at: Mapped[float | None]
    assisted: Mapped[bool | None]
    digest: Mapped[str | None]  # a fingerprint of all the rest


class StoredVectors(Base):
    """A text's vectors. They are in the database so that every worker has what one has encoded."""

    __tablename__ = "vectors"
    __table_args__ = (Index("ix_vectors_claims", "project_id", "kind", "claimed_at", "text_hash"),)

    project_id: Mapped[int] = _key()
    kind: Mapped[str] = mapped_column(primary_key=True)  # a fingerprint of how they were made
    text_hash: Mapped[int] = _key()
    claimed_at: Mapped[float | None]  # while a worker is encoding it
    items: Mapped[int] = mapped_column(default=0)
    codes: Mapped[bytes | None] = mapped_column(LargeBinary)


class StoredModel(Base):
    __tablename__ = "models"

    project_id: Mapped[int] = _key()
    trained_on: Mapped[str]
    learner: Mapped[str]
    recipe: Mapped[Recipe] = mapped_column(Document(Recipe))
    schema: Mapped[Schema] = mapped_column("label_schema", Document(Schema))
    arrays: Mapped[bytes] = mapped_column(LargeBinary)
    fit: Mapped[Fit | None] = mapped_column(Document(Fit))


class PastRound(Base):
    __tablename__ = "rounds"

    project_id: Mapped[int] = _key()
    number: Mapped[int] = _key()
    finished_at: Mapped[float]
    seconds: Mapped[float]
    phase: Mapped[str]
    options: Mapped[ProjectOptions] = mapped_column(Document(ProjectOptions))
    annotations_seen: Mapped[int]
    last_annotation_id: Mapped[int | None]


class Change(Base):
    """A project's options from this moment on."""

    __tablename__ = "changes"

    id: Mapped[int] = mapped_column(Integer, primary_key=True)
    project_id: Mapped[int] = mapped_column(index=True)
    at: Mapped[float]
    source: Mapped[Source] = mapped_column(Document(Source))
    options: Mapped[ProjectOptions] = mapped_column(Document(ProjectOptions))


class Failure(Base):
    __tablename__ = "failures"

    id: Mapped[int] = mapped_column(Integer, primary_key=True)
    project_id: Mapped[int] = mapped_column(index=True)
    lane: Mapped[str]
    message: Mapped[str]
    at: Mapped[float]  # the latest time
    times: Mapped[int]


class Chore(Base):
    """A chore is due when `wanted` is ahead of `done`, but not before `not_before`."""

    __tablename__ = "chores"

    project_id: Mapped[int] = _key()
    lane: Mapped[str] = mapped_column(primary_key=True)
    wanted: Mapped[int] = mapped_column(default=0)
    done: Mapped[int] = mapped_column(default=0)
    not_before: Mapped[float] = mapped_column(default=0.0)
    attempts: Mapped[int] = mapped_column(default=0)  # begun since the last success


class StoredMeasurement(Base):
    __tablename__ = "measurements"

    project_id: Mapped[int] = _key()
    figures: Mapped[Measurement] = mapped_column(Document(Measurement))


class Heartbeat(Base):
    """The one row that says that a server is starting rounds."""

    __tablename__ = "heartbeat"

    id: Mapped[int] = _key()
    at: Mapped[float]
    problem: Mapped[str | None]
    setups: Mapped[int]  # calls of /setup, by which `connect` knows that it reached us
    form_secret: Mapped[str | None]  # in the dashboard's forms, where other sites cannot see it
