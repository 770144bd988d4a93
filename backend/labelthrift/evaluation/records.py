"""The figures of a measurement. They are stored and public, so a new field needs a default."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from labelthrift.core.thresholds import FEWEST_SCORED, tasks_needed
from labelthrift.core.values import Answer, Extent
from labelthrift.people.spells import Spell

Verdict = Literal["saved", "lost", "unclear", "too-early"]

# The quantiles at the ends of every interval.
INTERVAL = (0.05, 0.95)
# A calibration sums up the unlabelled tasks in this many steps of confidence.
STEPS = 100


class Basis(NamedTuple):
    """What a model, or anything that follows from one, was made from."""

    revision: int
    model_kind: str


@dataclass(frozen=True)
class Estimate:
    """A figure with its 90% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class CurvePoint:
    hours: float
    tasks: int
    f1: Estimate
    precision: float | None = None
    recall: float | None = None


@dataclass(frozen=True)
class LabelScore:
    label: str
    marked: int  # how often people gave it in the scored tasks
    f1: Estimate | None  # None if they never did
    precision: float | None = None  # None if the model never gave it
    recall: float | None = None
    examples: int = 0  # how often people gave it in all the work that trains the model


@dataclass(frozen=True)
class Case:
    task: int
    about: tuple[Extent, ...] = ()  # the words in question; empty for the whole text


@dataclass(frozen=True)
class Confusion:
    """What a model said of tasks that it had not seen. The same label twice means other bounds."""

    given: str | None  # by people; None if they gave nothing there
    predicted: str | None
    count: int
    cases: tuple[Case, ...]  # the latest few


@dataclass(frozen=True)
class Calibration:
    """How sure and how right the model is about whole tasks."""

    confidences: tuple[float, ...] = ()  # of the controls, the highest first
    wrong: tuple[int, ...] = ()  # places among those
    # At each hundredth of the unlabelled tasks, the surest first: the confidence, and the share of
    # their time so far.
    rest: tuple[tuple[float, float], ...] = ()
    last_task: int | None = None  # the controls are no sample of the tasks with a higher id
    frozen_at: float | None = None  # when the model that it stands for was frozen
    # An accuracy, and how many tests in a row had failed to show it before this one.
    failures: tuple[float, int] = (0.0, 0)

    def failures_at(self, accuracy: float) -> int:
        """Count the tests in a row that have failed at this accuracy. Another one has none."""
        return self.failures[1] if self.failures[0] == accuracy else 0


@dataclass(frozen=True)
class Stage:
    """How the labels would stand if people worked some more hours, and the model did the rest."""

    hours: float
    f1: float
    audited_f1: float  # as an audit would find it. Without a lead, that is only agreement.
    unchecked: int  # the tasks that an audit would draw from


@dataclass(frozen=True)
class Corpus:
    """The estimated F1 of all labels together, if the model did the rest now."""

    f1: float
    low: float
    high: float
    hours_by_hand: float  # for one annotation of every task
    hours_spent: float
    stages: tuple[Stage, ...]  # the first is now
    at_best: float  # no further work of this team is likely to bring the F1 above this
    is_corrected: bool  # the auditor is taken as right, so an audit's sample ends without errors
    trials_per_task: float  # what each task of an audit's sample is worth to its test
    seconds_per_task: float
    new_task_worth: float  # the errors that the next new tasks remove, per second


@dataclass(frozen=True)
class Mend:
    """A labelled task that probably hides errors."""

    task: int
    errors_per_second: float
    additions: tuple[Answer, ...]  # what the model thinks that its annotation lacks


@dataclass(frozen=True)
class Sources:
    """The F1 of another model, of ours without it, and of both, on the same controls."""

    controls: int
    our_labels: tuple[LabelScore, ...]
    theirs: Estimate
    ours: Estimate
    both: Estimate


@dataclass(frozen=True)
class QuestionScore:
    control: str
    f1: Estimate | None = None
    labels: tuple[LabelScore, ...] = ()
    test_f1: Estimate | None = None
    test_labels: tuple[LabelScore, ...] = ()
    is_guessing: bool = False
    confusions: tuple[Confusion, ...] = ()  # the commonest first
    # While there are too few controls, these come from all the work, which is no random sample.
    work_f1: Estimate | None = None
    work_labels: tuple[LabelScore, ...] = ()
    sources: Sources | None = None


@dataclass(frozen=True)
class Saving:
    """The share of random order's time that chosen work did not need. It is negative for a loss.

    A figure is None where the chosen work that was looked at never reached the controls' F1.
    """

    verdict: Verdict = "too-early"
    value: float | None = None
    low: float | None = None
    high: float | None = None
    hours: float | None = None  # of random work: the budget at which the orders are compared


@dataclass(frozen=True)
class TimeSpared:
    """What suggestions have saved. The figures are negative for a loss."""

    suggested: int = 0  # annotations that started from suggestions
    blank: int = 0  # those that they are compared with
    share: Estimate | None = None  # of the time that the suggested ones would have taken if blank
    hours: float | None = None


@dataclass(frozen=True)
class Stretch:
    """A person's quality over some tasks in a row."""

    until: float
    quality: float


@dataclass(frozen=True)
class Departure:
    """The team gave one label where a lead gave another. The same twice means other bounds."""

    team: str | None
    lead: str | None
    count: int
    of: int  # the times that the lead gave theirs, or else that the team gave its own
    cases: tuple[Case, ...]


@dataclass(frozen=True)
class Person:
    id: int
    annotations: int
    hours: float  # with outliers clipped
    recorded_hours: float
    # Medians over their latest annotations, and the prediction of a model that had not seen them.
    seconds: float | None
    predicted_seconds: float | None
    ignored: int = 0  # lead times that the options leave out; `hours` has predictions for them
    unread: int = 0  # of the annotations
    quality: Estimate | None = None  # their F1 against the truth; None unless colleagues checked it
    compared: int = 0  # their tasks that somebody else has labelled too
    errs: bool = False  # that has shown mistakes, so the chances given for their tasks hold
    stretches: tuple[Stretch, ...] = ()
    typical_error: Confusion | None = None  # its `predicted` is the answer that is probably true
    spells: tuple[Spell, ...] = ()


@dataclass(frozen=True)
class Agreement:
    """Between two people on the same task: the F1 of one's answers against the other's."""

    tasks: int = 0
    f1: Estimate | None = None


@dataclass(frozen=True)
class Dispute:
    """An answer that only some of a task's annotators gave."""

    label: str
    about: tuple[Extent, ...]  # empty for the whole text
    given_by: tuple[int, ...]
    control: str = ""


@dataclass(frozen=True)
class Disagreement:
    task: int
    annotators: tuple[int, ...]
    disputes: tuple[Dispute, ...]


@dataclass(frozen=True)
class Suspect:
    """A task whose annotation deserves a second look."""

    task: int
    label: str
    missing: bool  # or else it was given, and the model doubts it
    new_label: bool  # the annotation is older than the label
    chance: float  # it only ranks the list, unless the annotator is known to err
    control: str = ""
    about: tuple[Extent, ...] = ()  # the words in question; empty for the whole text
    saved_at: float = 0.0  # when the annotation was last saved or confirmed
    annotator: int = 0
    likely: str | None = None  # the label that is probably right there
    unread: bool = False
    seconds: float = 0.0  # that labelling it again would take


@dataclass(frozen=True)
class Switch:
    hours: float
    strategy: str


@dataclass(frozen=True)
class Measurement:
    """The curves, the labels and the saving are those of the first question."""

    measured_at: float | None = None
    annotations: int = 0
    hours: float = 0.0
    controls: int = 0
    curve: tuple[CurvePoint, ...] = ()  # the last point is the present
    labels: tuple[LabelScore, ...] = ()
    saving: Saving = field(default_factory=Saving)
    switches: tuple[Switch, ...] = ()
    people: tuple[Person, ...] = ()
    agreement_on_chosen: Agreement = field(default_factory=Agreement)
    agreement_on_controls: Agreement = field(default_factory=Agreement)
    test_tasks: int = 0
    test_curve: tuple[CurvePoint, ...] = ()
    test_labels: tuple[LabelScore, ...] = ()
    disputed_tasks: int = 0
    disagreements: tuple[Disagreement, ...] = ()  # the latest of them
    recheck: tuple[Suspect, ...] = ()
    questions: tuple[QuestionScore, ...] = ()
    hours_left: float | None = None  # for one annotation of each unlabelled task
    unlabelled: int = 0
    calibration: Calibration = Calibration()
    model_kind: str = ""  # its confidences mean nothing for a model of another kind
    revision: int = 0  # of the project
    trained_share: float = 5 / 6  # of the work, for each model that scored controls
    against_lead: bool = False  # `controls` are then only those that a lead has labelled
    team_controls: int = 0  # those that anybody has, on which the saving is measured
    departures: tuple[Departure, ...] = ()
    by_suggestions: TimeSpared = field(default_factory=TimeSpared)
    # Controls that were labelled with suggestions are not among `controls`. These are theirs.
    assisted_controls: int = 0
    assisted_f1: Estimate | None = None
    assisted_tests: int = 0  # annotations of test tasks that started from suggestions
    spot_checks: tuple[int, ...] = ()  # the labelled tasks that a colleague is to label blank
    unread: tuple[int, ...] = ()  # the ids of the annotations that are set aside as unread
    team_quality: Estimate | None = None  # the F1 of all their labels against the truth
    mends: tuple[Mend, ...] = ()  # the most worthwhile first
    corpus: Corpus | None = None
    task_worth: float = 1.0  # as evidence, counted in sentences
    # By each annotation's id, the chance that all its answers are right.
    sureness: dict[int, float] = field(default_factory=dict, hash=False)

    def needed(self, sentences: int = FEWEST_SCORED) -> int:
        """Count the tasks that meet a threshold. The usual one is the controls that F1 needs."""
        return tasks_needed(sentences, self.task_worth)

    @property
    def basis(self) -> Basis:
        return Basis(self.revision, self.model_kind)

    @property
    def sources(self) -> Sources | None:
        return self.questions[0].sources if self.questions else None

    @property
    def f1(self) -> Estimate | None:
        return self.curve[-1].f1 if self.curve else None
