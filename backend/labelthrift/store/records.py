"""Documents that are stored as JSON. A new field needs a default, so that old ones still open."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal

from labelthrift.core.cuts import Cuts
from labelthrift.core.questions import Question
from labelthrift.evaluation.promise import Promise, is_broken
from labelthrift.evaluation.records import Basis
from labelthrift.features.recipe import EncoderId
from labelthrift.findings import Finding, finding, say
from labelthrift.labelstudio.ordering import CHECK_VERSION, QUEUE_VERSION
from labelthrift.labelstudio.schema import Schema
from labelthrift.suggestions.records import Suggest, Suggestions

Phase = Literal["starting", "warming-up", "ordering", "off"]


class ChangedIn(StrEnum):
    """Where a project's options were changed."""

    COMMAND = "command line"
    DASHBOARD = "dashboard"
    STUDIO = "Label Studio"


@dataclass(frozen=True)
class Link:
    """Our entry among the project's ML backends."""

    backend_id: int
    backend_url: str
    checked_at: float = 0.0
    clock_ahead: float | None = None  # how far Label Studio's clock was ahead of ours then
    moved: bool = False  # somebody has changed its address in Label Studio since `connect`


@dataclass(frozen=True)
class Bookmark:
    """How far the project has been read."""

    since: float
    schema: Schema
    # Where tasks come with spans: the version that the project showed, and each one's size.
    shown_version: str = ""
    foreign_predictions: dict[str, int] = field(default_factory=dict)
    unfinished_after: int | None = None  # while all tasks are being read, the last one so far
    # A fingerprint of the project as it was when its tasks were last searched for given spans.
    searched: str = ""
    renames: dict[str, str] = field(default_factory=dict)  # that were applied
    newest: tuple[int, float] | None = None  # the task that changed last, and when
    learn_from: str = ""
    # How many more predictions of that version Label Studio had than we have tasks with hints.
    unhinted: int = 0


@dataclass(frozen=True)
class Splitting:
    """How far a project of passages has followed its documents."""

    created_at: str = ""  # of the documents' project, which tells it from another with its number
    since: float | None = None  # a pass looks at the documents that changed since; None is all
    began: float | None = None  # when the present pass did, if one is under way
    after: int = 0  # the last document that it has dealt with
    counts: tuple[int, int] = (0, 0)  # the documents there, and those with passages, at its end


@dataclass(frozen=True)
class Recount:
    """How far our copy has been compared with Label Studio, in search of undated changes."""

    at: float = 0.0
    after_task: int = 0
    after_annotated: int = 0


@dataclass(frozen=True)
class Fit:
    """What a round needs, beside the weights, to go on with a model that it did not fit."""

    version: str  # a fingerprint of all that it was fitted on
    annotations: int
    tasks: int
    untimed: int
    repairs: dict[str, int]
    team_times: list[float]
    personal_times: dict[int, list[float]]
    marks: int = 0
    unknown_labels: tuple[str, ...] = ()
    generation: float = 0.0  # when the refit job last ran; a round keeps that of its start
    model_kind: str = ""
    revision: int = 0  # of the project


@dataclass(frozen=True)
class Handover:
    """The promise under which the model has finished tasks, and how it holds."""

    promise: Promise  # with the tasks and the hours that it covered when it was made
    annotations: int  # how many the project had then, or when the checks showed it to be broken
    made_from: Basis | None = None  # that of the measurement
    written: int | None = None  # how many predictions Label Studio had afterwards; None until then
    checked: int = 0  # controls among its tasks that people have labelled since
    wrong: int = 0
    frozen_at: float | None = None  # when the model whose labels these are was frozen

    @property
    def accuracy(self) -> float:
        return self.promise.accuracy

    def refutes(self, accuracy: float) -> bool:
        """Whether the checks show that the model's labels fall short of this and of its promise.

        A higher accuracy would be promised of surer tasks, so a promise that holds refutes nothing.
        """
        least = min(accuracy, self.accuracy)
        return is_broken(least, self.checked, self.wrong)


@dataclass(frozen=True)
class FoundLanguage:
    code: str
    tasks: int  # how many the project had then


@dataclass(frozen=True)
class FoundCuts:
    cuts: Cuts
    language: str
    annotations: int  # how many the project had then


@dataclass(frozen=True)
class Encoding:
    """What the option `encoder` came to. The encoder stays the same until `asked` changes."""

    asked: str  # the option, with the language, jobs and cuts that it was chosen for
    encoder: EncoderId | None = None
    problem: str | None = None
    is_ready: bool = False  # enough texts are encoded to order by
    wanted: int = 0  # how many distinct texts are to be encoded
    tokens_per_second: float | None = None  # of one worker, in its first slice of time


@dataclass(frozen=True)
class RecheckTab:
    view_id: int
    since: float
    listed: tuple[int, ...] = ()  # the tasks that it was last given


@dataclass(frozen=True)
class Reopened:
    """The overlap of a labelled task that Label Studio is to serve again."""

    own: int  # to give back
    of_project: int  # at that time
    is_spreading: bool = False  # we are giving that to all tasks, which takes it to 1 for a moment


@dataclass(frozen=True)
class Entry:
    """One of our predictions as it stands in Label Studio."""

    prediction_id: int
    tick: int  # the score, in whole steps
    content: str  # a fingerprint of the result
    written_at: float
    given: str = ""  # a fingerprint of the given spans in it; empty where that is not known
    version: str = QUEUE_VERSION


@dataclass(frozen=True)
class Tab:
    band: int
    view_id: int | None = None
    title: str | None = None  # that we gave it

    @property
    def check_version(self) -> str:
        """The model version that puts a task into this tab, if it is a lead's."""
        return f"{CHECK_VERSION}{self.band:02}"


@dataclass(frozen=True)
class StopAdvice:
    advised: bool = False
    reason: str = say("stop-no-model")


@dataclass(frozen=True)
class Report:
    """The outcome of the latest round that finished."""

    phase: Phase = "starting"
    reason: str = say("reading")
    round: int = 0
    inputs: str = ""  # a fingerprint of everything that the round depended on
    revision: int = 0  # of the project
    tasks: int = 0
    queued: int = 0
    unfinished: int | None = None  # tasks that lack labels; counted only once no task is queued
    annotations_seen: int = 0
    annotators: dict[int, int] = field(default_factory=dict)
    controls: int = 0
    learner: str | None = None
    encoder: str | None = None
    tagger: str | None = None
    pa: dict[str, float] = field(default_factory=dict)
    agreement: float | None = None
    stop_advised: bool = False
    stop_reason: str = say("stop-no-model")
    findings: tuple[Finding, ...] = ()
    finished_at: float | None = None
    labels_added: dict[str, float] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)  # of the annotators
    emails: dict[int, str] = field(default_factory=dict)  # of the people whom the options name
    unknown_labels: tuple[str, ...] = ()  # annotations have them, and the config does not
    # By the question's name. `stop_advised` and `stop_reason` are those of the first.
    stop_advice: dict[str, StopAdvice] = field(default_factory=dict)
    hasty_people: int = 0  # how many have ever worked faster than most people read
    redo: tuple[int, ...] = ()  # the tasks that wait to be labelled again
    suggest: Suggest = Suggest.NONE
    suggestions: Suggestions = field(default_factory=Suggestions)  # without offers and counts

    def advice_on(self, question: Question) -> StopAdvice:
        """Give the advice on stopping for one question, or else the report's own reason."""
        return self.stop_advice.get(question.name, StopAdvice(reason=self.stop_reason))

    def switched_off(self, reason: str, remarks: Iterable[str] = ()) -> "Report":
        """What is left of it once the project is no longer being ordered."""
        about_data = (reported for reported in self.findings if reported.level == "data")
        return replace(
            self,
            phase="off",
            reason=reason,
            inputs="",
            queued=0,
            findings=(*(finding("remark", text=text) for text in remarks), *about_data),
            agreement=None,
            stop_advised=False,
            stop_reason=say("stop-not-ordered"),
            stop_advice={},
            redo=(),
            suggest=Suggest.NONE,
            suggestions=replace(self.suggestions, active=()),
        )
