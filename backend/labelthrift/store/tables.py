"""The tables. Every change to them needs a migration."""

from dataclasses import astuple
from functools import cached_property
from typing import Annotated, Any

from pydantic import TypeAdapter
from sqlalchemy import (
    JSON,
    BigInteger,
    Dialect,
    Double,
    Index,
    Integer,
    Text,
    TypeDecorator,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from labelthrift.core.cuts import Cuts
from labelthrift.core.hashing import fingerprint
from labelthrift.core.language import ENGLISH
from labelthrift.core.questions import Facet, Question, TaskType
from labelthrift.core.selections import NONE
from labelthrift.core.uploads import Upload
from labelthrift.evaluation.audit import Audit
from labelthrift.evaluation.records import Basis, Measurement
from labelthrift.features.recipe import EncoderId, Recipe
from labelthrift.labelstudio.documents import Document, Piece, Result
from labelthrift.labelstudio.ordering import Ordering
from labelthrift.labelstudio.results import regions_of
from labelthrift.labelstudio.schema import Schema
from labelthrift.options import ProjectOptions
from labelthrift.store.records import (
    Bookmark,
    ChangedIn,
    Encoding,
    Entry,
    Fit,
    FoundCuts,
    FoundLanguage,
    Handover,
    Link,
    RecheckTab,
    Recount,
    Reopened,
    Report,
    Splitting,
    Tab,
)
from labelthrift.training.state import RoundState


class TypedJson(TypeDecorator[Any]):
    """A typed value in a text column, as JSON."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        """It is slow to build, and a command reads only a few of the columns."""
        return TypeAdapter(self.shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else self._adapter.dump_json(value, by_alias=True).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_json(value)


class Regions(TypeDecorator[Result]):
    """A result as JSON. Earlier releases also stored whatever in it was no region."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_result_value(self, value: object, dialect: Dialect) -> Result | None:
        return None if value is None else regions_of(value)


# A column of one of these types holds it as JSON.
DOCUMENTS = (
    Audit,
    Recount,
    Bookmark,
    ChangedIn,
    Encoding,
    Fit,
    FoundCuts,
    FoundLanguage,
    Handover,
    Link,
    Measurement,
    Ordering,
    ProjectOptions,
    RecheckTab,
    Recipe,
    Report,
    RoundState,
    Schema,
    Splitting,
    TaskType,
    Upload,
    dict[int, Entry],
    dict[int, Reopened],
    dict[int, Tab],
    dict[str, int],
    dict[str, str],
    tuple[Facet, ...],
    tuple[Piece, ...],
)
# An id that Label Studio chose.
Key = Annotated[int, mapped_column(primary_key=True, autoincrement=False)]
Count = Annotated[int, mapped_column(default=0)]


class Base(DeclarativeBase):
    type_annotation_map = {int: BigInteger, float: Double, str: Text} | {
        shape: TypedJson(shape) for shape in DOCUMENTS
    }


class Project(Base):
    __tablename__ = "projects"

    id: Mapped[Key]
    created_at: Mapped[str | None]
    title: Mapped[str | None]
    # The options that Label Studio last sent as the model's "extra params".
    extra_params: Mapped[dict[str, str] | None]
    options: Mapped[ProjectOptions] = mapped_column(default=ProjectOptions())
    job: Mapped[TaskType] = mapped_column(default=TaskType.SPANS)  # as last recognised
    link: Mapped[Link | None]  # None while disconnected
    adopt: Mapped[bool] = mapped_column(default=False)  # Label Studio has called /setup for it
    bookmark: Mapped[Bookmark | None]
    found_language: Mapped[FoundLanguage | None]
    found_cuts: Mapped[FoundCuts | None]
    recount: Mapped[Recount | None]
    audit: Mapped[Audit | None]  # the latest one
    split_from: Mapped[int | None]  # the project of documents that this has the passages of
    splitting: Mapped[Splitting] = mapped_column(default=Splitting(), server_default="{}")
    renames: Mapped[dict[str, str] | None]
    sweep_at: Mapped[float | None]  # when the predictions that `disconnect` left are to be deleted
    encoding: Mapped[Encoding | None]
    handover: Mapped[Handover | None]
    # Counts the changes to what a model may have learned already: a corrected or deleted label, an
    # edited text, another labelling config, an option of training. New work does not count.
    revision: Mapped[Count]
    report: Mapped[Report] = mapped_column(default=Report())

    # The settings to give back, those that we set, and when we last had to set them again.
    original: Mapped[Ordering | None]
    imposed: Mapped[Ordering | None]
    restored_at: Mapped[float | None]
    shown_at: Mapped[float] = mapped_column(default=0.0)  # the editor last showed our predictions
    tabs: Mapped[dict[int, Tab]] = mapped_column(default=dict)
    plain_tab: Mapped[int | None]
    recheck_tab: Mapped[RecheckTab | None]
    reopened: Mapped[dict[int, Reopened] | None]

    # By each person's id, their number of annotations when the manager last talked to them.
    talked: Mapped[dict[str, int] | None]
    looked_at: Mapped[float | None]  # when the queue was last refreshed, or seen to need nothing
    error: Mapped[str | None]  # why the last round failed
    activity: Mapped[str | None]  # how far a long round has come

    # These tell a worker whether the state in its memory is behind. The first changes with the
    # tasks and with which of them are handed over, and the second with the annotations.
    tasks_version: Mapped[Count]
    work_version: Mapped[Count]

    @property
    def is_partly_read(self) -> bool:
        """Whether a reading of all the tasks has begun and is not finished."""
        return bool(self.bookmark and self.bookmark.unfinished_after is not None)

    @property
    def language(self) -> str:
        """The language that the options name, or else the one that was detected, or English."""
        detected = self.found_language.code if self.found_language else ENGLISH
        return self.options.language or detected

    @property
    def cuts(self) -> Cuts | None:
        """The further cuts of words that the project's annotations call for, if any."""
        found = self.found_cuts
        if found and found.language == self.language and self.job is TaskType.SPANS:
            return found.cuts if found.cuts.cut_words else None
        return None

    @property
    def questions(self) -> tuple[Question, ...]:
        """The project's questions, as the last round read them."""
        return self.bookmark.schema.questions if self.bookmark else ()

    @property
    def passed_audit(self) -> Audit | None:
        """The audit, if it has shown the goal and the labels are still as it found them."""
        audit = self.audit
        return audit if audit and not audit.stale and audit.shows(self.options.corpus_f1) else None

    @property
    def to_audit(self) -> tuple[int, ...]:
        """The tasks that an open audit waits for."""
        return self.audit.waiting if self.audit and not self.audit.stale else ()

    @property
    def is_frozen(self) -> bool:
        """Whether the labels should stay as they are, because an audit is open or has passed."""
        return bool(self.to_audit or self.passed_audit)

    @property
    def failed_audits(self) -> int:
        """How many audits in a row have ended without showing the goal."""
        return self.audit.failures_so_far(self.options.corpus_f1) if self.audit else 0

    def has_current_handover(self, basis: Basis) -> bool:
        """Whether the model's labels are all written, still asked for, and still proven."""
        handover = self.handover
        options = self.options
        if (
            not (handover and options.hand_over)
            or handover.written is None
            or handover.refutes(handover.accuracy)
        ):
            return False
        if options.corpus_f1:
            return bool(self.passed_audit and self.passed_audit.frozen_at == handover.frozen_at)
        return (handover.accuracy, handover.made_from) == (options.accuracy, basis)

    @property
    def asked_encoder(self) -> str | None:
        """All that the project's vectors depend on, as text. None if it needs no encoder."""
        option = self.options.encoder
        questions = self.questions
        if option == NONE or (self.bookmark and not questions):
            return None
        others = sorted(
            {question.job for question in questions if not question.marked_in} - {self.job}
        )
        cuts = [fingerprint(astuple(self.cuts))] if self.cuts else []
        return " ".join([self._encoder_request, *others, *cuts])

    @property
    def kept_encoder(self) -> EncoderId | None:
        """The encoder that the project already has. New cuts or questions do not change it."""
        # `asked` begins with the request. The spaces keep it from matching part of a word.
        if self.encoding and f"{self.encoding.asked} ".startswith(f"{self._encoder_request} "):
            return self.encoding.encoder
        return None

    @property
    def _encoder_request(self) -> str:
        """The part of `asked_encoder` that decides which encoder is chosen."""
        return f"{self.options.encoder} for {self.job} in {self.language}"

    @property
    def current_encoding(self) -> Encoding | None:
        """How far encoding is. It is None until the job has looked at the current options."""
        is_current = self.encoding and self.encoding.asked == self.asked_encoder
        return self.encoding if is_current else None


class Progress(Base):
    """The large documents, apart from `projects` so that polling it stays cheap."""

    __tablename__ = "progress"

    project_id: Mapped[Key]
    state: Mapped[RoundState] = mapped_column(default=RoundState())
    # None while Label Studio is being written to, so that a crash forces a fresh reading.
    entries: Mapped[dict[int, Entry] | None]


_HAS_PROBLEMS = text("span_problems IS NOT NULL")


class StoredTask(Base):
    __tablename__ = "tasks"
    # These cover what each round asks of all tasks, so that it need not read the texts.
    __table_args__ = (
        Index("ix_tasks_lots", "project_id", "set_aside", "lot", "id", "text_hash"),
        Index("ix_tasks_work", "project_id", "work_version"),
        Index("ix_tasks_given", "project_id", "given_content", "id"),
        Index(
            "ix_tasks_problems",
            "project_id",
            sqlite_where=_HAS_PROBLEMS,
            postgresql_where=_HAS_PROBLEMS,
        ),
    )

    project_id: Mapped[Key]
    id: Mapped[Key]
    text_hash: Mapped[int]  # covers the given spans' offsets too
    lot: Mapped[Count]  # its place in the project's random order
    work_version: Mapped[Count]  # when its annotations last changed
    document_id: Mapped[int | None]  # if it is a passage
    is_retired: Mapped[bool | None]  # it is a passage that is no longer in its document
    hints: Mapped[bytes | None]  # of the model to learn from
    set_aside: Mapped[str | None]
    span_problems: Mapped[dict[str, int] | None]
    given_content: Mapped[str | None]  # a fingerprint of `given`, unless that is empty
    given: Mapped[Result] = mapped_column(JSON)
    text: Mapped[str]
    address: Mapped[str | None]  # of the file that the text is from
    pieces: Mapped[tuple[Piece, ...] | None]

    @property
    def document(self) -> Document:
        return Document(self.text, self.pieces or (), self.given, self.document_id or 0)


class StoredAnnotation(Base):
    __tablename__ = "annotations"

    project_id: Mapped[Key]
    task_id: Mapped[Key]
    id: Mapped[Key]
    annotator: Mapped[int]
    result: Mapped[Result] = mapped_column(Regions)  # with plain regions
    lead_time: Mapped[float | None]  # as in Label Studio, where every Update adds to it
    author_seconds: Mapped[float | None]  # its author's part of that; None if that is not known
    submitted_at: Mapped[float]
    skipped: Mapped[bool]
    ground_truth: Mapped[bool]
    updated_at: Mapped[float | None]
    # The prediction that it started from, as we first saw it. It has plain regions.
    shown: Mapped[Result | None] = mapped_column(Regions)
    editor: Mapped[int | None]  # whoever last updated it, unless that was its author
    # Its author's own result, where we saw it before an editor changed it.
    uncorrected: Mapped[Result | None] = mapped_column(Regions)
    has_link: Mapped[bool | None]
    digest: Mapped[str | None]  # a fingerprint of all the rest


class StoredReview(Base):
    """What the manager has decided about a task. Its columns are the fields of `Review`."""

    __tablename__ = "reviews"

    project_id: Mapped[Key]
    task_id: Mapped[Key]
    chosen: Mapped[int | None]
    chosen_submitted_at: Mapped[float | None]
    chosen_after: Mapped[float | None]
    confirmed_at: Mapped[float | None]
    redo_after: Mapped[int | None]
    doubted: Mapped[int | None]


class StoredUpload(Base):
    __tablename__ = "uploads"

    project_id: Mapped[Key]
    option: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]
    content: Mapped[Upload]


class HandedTask(Base):
    """A task that the model has finished. Its labels are in a prediction in Label Studio."""

    __tablename__ = "handed_tasks"

    project_id: Mapped[Key]
    task_id: Mapped[Key]
    marks: Mapped[str]  # a fingerprint of the model's labels
    text_hash: Mapped[int]  # of the text that they are for


class LlmAnswer(Base):
    """A text that was sent to an LLM. The row is written first, so no crash can hide a request."""

    __tablename__ = "llm_answers"
    project_id: Mapped[Key]
    text_hash: Mapped[Key]
    model: Mapped[str] = mapped_column(primary_key=True)
    prompt: Mapped[str] = mapped_column(primary_key=True)  # a fingerprint of the instructions
    tries: Mapped[Count]  # that may have been charged
    answered_at: Mapped[float | None]  # None while it waits for a reply
    hints: Mapped[bytes | None]  # None where the reply was cut, refused or malformed
    input_tokens: Mapped[Count]
    output_tokens: Mapped[Count]


class StoredVectors(Base):
    """A text's vectors. They are in the database so that every worker has what one has encoded."""

    __tablename__ = "vectors"
    __table_args__ = (Index("ix_vectors_claims", "project_id", "kind", "claimed_at", "text_hash"),)

    project_id: Mapped[Key]
    kind: Mapped[str] = mapped_column(primary_key=True)  # a fingerprint of how they were made
    text_hash: Mapped[Key]
    claimed_at: Mapped[float | None]  # while a worker is encoding it
    items: Mapped[Count]
    codes: Mapped[bytes | None]


class ModelRow(Base):
    __abstract__ = True

    project_id: Mapped[Key]
    facets: Mapped[tuple[Facet, ...]]
    recipe: Mapped[Recipe]
    schema: Mapped[Schema] = mapped_column("label_schema")
    arrays: Mapped[bytes]
    fit: Mapped[Fit]


class StoredModel(ModelRow):
    __tablename__ = "models"


class FrozenModel(ModelRow):
    """A copy of the model, whose labels an audit or the promise of accuracy is about."""

    __tablename__ = "frozen_models"

    purpose: Mapped[str] = mapped_column(primary_key=True)


class PastRound(Base):
    __tablename__ = "rounds"

    project_id: Mapped[Key]
    number: Mapped[Key]
    finished_at: Mapped[float]
    seconds: Mapped[float]
    phase: Mapped[str]
    options: Mapped[ProjectOptions]
    annotations_seen: Mapped[int]
    last_annotation_id: Mapped[int | None]


class Change(Base):
    """A project's options from this moment on."""

    __tablename__ = "changes"

    id: Mapped[int] = mapped_column(Integer, primary_key=True)
    project_id: Mapped[int] = mapped_column(index=True)
    at: Mapped[float]
    source: Mapped[ChangedIn]
    options: Mapped[ProjectOptions]
    files: Mapped[list[str] | None] = mapped_column(JSON)  # the options that were given a file


class Failure(Base):
    __tablename__ = "failures"

    id: Mapped[int] = mapped_column(Integer, primary_key=True)
    project_id: Mapped[int] = mapped_column(index=True)
    job: Mapped[str]  # its kind
    message: Mapped[str]
    at: Mapped[float]  # the latest time
    times: Mapped[int]


class Job(Base):
    """A job is due from `not_before` on, if `wanted` is ahead of `done` or its timer rang."""

    __tablename__ = "jobs"

    project_id: Mapped[Key]
    kind: Mapped[str] = mapped_column(primary_key=True)
    wanted: Mapped[Count]
    done: Mapped[Count]
    timer_at: Mapped[float | None]
    not_before: Mapped[float] = mapped_column(default=0.0)
    waiting_since: Mapped[float | None]  # it is due, and no worker has begun it
    attempts: Mapped[Count]  # begun since the last success

    @property
    def is_pending(self) -> bool:
        return self.wanted > self.done


class StoredMeasurement(Base):
    __tablename__ = "measurements"

    project_id: Mapped[Key]
    figures: Mapped[Measurement]


class Heartbeat(Base):
    """The one row that says that a server is starting rounds."""

    __tablename__ = "heartbeat"

    id: Mapped[Key]
    at: Mapped[float]
    problem: Mapped[str | None]
    setups: Mapped[int]  # calls of /setup, by which `connect` knows that it reached us
    form_secret: Mapped[str | None]  # in the dashboard's forms, where other sites cannot see it
    connecting_as: Mapped[str | None]  # the address that `connect` last gave Label Studio for us
    needs_scrub: Mapped[bool | None]  # purged texts may still be in the database's files
