"""What a manager chooses for one project. Flags, forms, extra params and status derive from it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Final, Literal, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from labelthrift.core.errors import OptionError
from labelthrift.core.questions import TaskType
from labelthrift.core.selections import AUTO, NONE, TaskRanges, WorkFilter, words_of
from labelthrift.core.uploads import Upload
from labelthrift.labelstudio.given import is_foreign
from labelthrift.labelstudio.layout import UnreadFile
from labelthrift.strategies.registry import PAPERS, STRATEGIES, chosen, fitting
from labelthrift.suggestions.records import Suggest
from labelthrift.training.state import RoundState

OFF: Final = "off"
NUMBER = re.compile(r"(\d+[.,]?\d*|[.,]\d+) *(%?)")


class QueueMode(StrEnum):
    SHARED = "shared"
    PERSONAL = "personal"


class TimeModelName(StrEnum):
    ROBUST = "robust"
    LEAST_SQUARES = "least-squares"


@dataclass(frozen=True)
class Option:
    """How an option is shown, as a flag and as a field of one of the dashboard's forms."""

    title: str
    help: str
    form: Literal[
        "strategy",
        "usual",
        "start",
        "llm",
        "forecast",
        "goal",
        "finish",
        "left out",
        "team",
        "more",
    ] = "more"
    choices: Sequence[str] = ()
    kind: Literal[
        "text", "name", "switch", "percent", "score", "list", "labels", "model", "file"
    ] = "text"
    trains: bool = True  # False if the model does not depend on it, which spares a refit


def _option(default: object, shown: Option, **limits: Any) -> Any:
    """Declare a field of the options, with its default, its limits and how it is shown."""
    return Field(default, json_schema_extra={"shown": cast(Any, shown)}, **limits)


_WHOSE = (
    "Users' ids or emails, days such as 2026-03-01..2026-03-15, a user within a time such as "
    "7:2026-03-01T14:00.. (UTC), or none."
)


class ProjectOptions(BaseModel):
    """Stored as JSON, so a new field needs a default. `auto` sets a field back to its default."""

    model_config = ConfigDict(frozen=True)

    strategy: str | None = _option(
        None,
        Option(
            "Strategy",
            "How tasks are ordered.",
            "strategy",
            [*STRATEGIES, PAPERS, OFF],
            trains=False,
        ),
    )
    encoder: str = _option(
        AUTO,
        Option(
            "Encoder",
            "A pretrained model that knows the language: a Hugging Face name, a folder, or none.",
            "more",
            kind="model",
        ),
        min_length=1,
        max_length=500,
    )
    pre_annotate: bool | None = _option(
        None,
        Option(
            "Suggestions",
            "Suggest the model's answers in tasks. auto does so while they help.",
            "usual",
            kind="switch",
            trains=False,
        ),
    )
    control_share: float = _option(
        0.1,
        Option(
            "Control share",
            "Controls are tasks served at random, to measure the model. More tell sooner.",
            "usual",
            kind="percent",
            trains=False,
        ),
        ge=0,
        le=1,
    )
    queues: QueueMode = _option(
        QueueMode.SHARED,
        Option(
            "Queues",
            "One for everybody, or a tab for each annotator.",
            "usual",
            [*QueueMode],
            trains=False,
        ),
    )
    earlier: str = _option(
        "",
        Option(
            "Earlier labels",
            "A file of labelled texts from elsewhere, up to 10 MB. They only train the model.",
            "start",
            kind="file",
        ),
    )
    terms: str = _option(
        "",
        Option(
            "Terms", "A CSV file of term,label, up to 10 MB, as evidence.", "start", kind="file"
        ),
    )
    learn_from: str = _option(
        "",
        Option(
            "Learn from",
            "The version of another model's predictions, as evidence.",
            "start",
            kind="name",
        ),
        max_length=500,
    )
    llm: str = _option(
        "",
        Option(
            "LLM",
            "A model on the server at LLM_URL, which is sent the texts, or none.",
            "llm",
            kind="name",
        ),
        max_length=500,
    )
    llm_limit: int = _option(
        1000,
        Option(
            "Most texts",
            "The most texts that an LLM is ever sent for this project. 0 stops the asking, and "
            "keeps the answers in use.",
            "llm",
            trains=False,
        ),
        ge=0,
        le=10_000_000,
    )
    focus: tuple[str, ...] = _option(
        (),
        Option(
            "Focus",
            "A label that matters most. Three tasks in four are chosen to find it.",
            "start",
            kind="labels",
            trains=False,
        ),
    )
    target_f1: float | None = _option(
        None,
        Option(
            "Target F1",
            "The score that is good enough, such as 0.85 or 85%.",
            "forecast",
            kind="score",
            trains=False,
        ),
        gt=0,
        lt=1,
    )
    corpus_f1: float | None = _option(
        None,
        Option(
            "Goal for all labels",
            "The F1 that people's and the model's labels together should have, such as 0.95.",
            "goal",
            kind="score",
            trains=False,
        ),
        gt=0,
        lt=1,
    )
    accuracy: float = _option(
        0.95,
        Option(
            "Accuracy",
            "How often the model must be right about a whole task for it to be trusted.",
            "finish",
            kind="percent",
            trains=False,
        ),
        ge=0.5,
        le=1,
    )
    hand_over: bool = _option(
        False,
        Option(
            "Let the model finish the easy tasks",
            "Its trusted labels go onto them as predictions, and the queue serves only the rest. "
            "With a goal for all labels, it gets every unlabelled task once an audit passes.",
            "finish",
            kind="switch",
            trains=False,
        ),
    )
    lead: tuple[str, ...] = _option(
        (),
        Option(
            "Lead",
            "People whose labels are right. Each gets a queue of the team's work to check. "
            "Users' ids or emails, or none.",
            "team",
            kind="list",
        ),
    )
    redo: tuple[str, ...] = _option(
        (),
        Option(
            "Have done again",
            f"Work for somebody else to label, the likeliest errors first. {_WHOSE}",
            "team",
            kind="list",
        ),
    )
    test_tasks: str = _option(
        "",
        Option("Test tasks", "Ids that are only scored, such as 1-200,305, or none.", "left out"),
    )
    no_training_from: tuple[str, ...] = _option(
        (), Option("Do not train on", _WHOSE, "left out", kind="list")
    )
    no_timing_from: tuple[str, ...] = _option(
        (), Option("Ignore the lead times of", _WHOSE, "left out", kind="list")
    )
    language: str | None = _option(
        None,
        Option("Language", "A spaCy code such as nl, or xx for any. auto finds it in the texts."),
    )
    control: str | None = _option(
        None, Option("Tags", "Learn only these tags of the config, such as ner,topic. auto is all.")
    )
    job: TaskType | None = _option(
        None, Option("Job", "Learn only the questions of this kind.", choices=[*TaskType])
    )
    warm_up: int | None = _option(
        None, Option("Warm-up", "The size of the initial random set."), ge=2, le=1_000_000
    )
    per_second: bool = _option(
        False,
        Option(
            "Per second", "Have closest-init-pa divide by seconds.", kind="switch", trains=False
        ),
    )
    time_model: TimeModelName = _option(
        TimeModelName.ROBUST,
        Option("Time model", "How lead times are fitted.", choices=[*TimeModelName]),
    )
    pre_annotate_from: str = _option(
        AUTO,
        Option("Other pre-annotations", "Another model's version to show, or none.", trains=False),
    )
    re_check: bool | None = _option(
        None,
        Option("Re-check tab", "Lists annotations to look at again.", kind="switch", trains=False),
    )

    @field_validator("language")
    @classmethod
    def _language_code(cls, code: str | None) -> str | None:
        if code is not None and not re.fullmatch("[a-zA-Z]{2,3}", code):
            raise ValueError('give a code such as "en", "nl" or "zh"')
        return code and code.lower()

    @field_validator("learn_from")
    @classmethod
    def _version(cls, name: str) -> str:
        """Refuse our own predictions as evidence."""
        if not is_foreign(name):
            raise ValueError("those are labelthrift's own predictions")
        return name

    @field_validator("test_tasks")
    @classmethod
    def _task_ranges(cls, text: str) -> str:
        """Check the ranges of ids, and write them in one way."""
        # Parsing raises if they are not valid.
        TaskRanges.parse(text)
        return ",".join(words_of([text]))

    @field_validator("lead", "redo", "no_training_from", "no_timing_from")
    @classmethod
    def _people_and_days(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        """Split what was typed into words, which must each name a person or a time."""
        words = words_of(texts)
        WorkFilter.parse(words)  # it raises for a word that names neither
        return tuple(words)

    @field_validator("lead")
    @classmethod
    def _people(cls, words: tuple[str, ...]) -> tuple[str, ...]:
        if any(person is None for person, _, _ in WorkFilter.parse(words).clauses):
            raise ValueError("a lead is a person, so give their id or email address")
        return words

    def changed(self, changes: Mapping[str, object]) -> "ProjectOptions":
        """A copy with these changes, which may be text as a person typed it."""
        values = self.model_dump() | {name: _read(name, value) for name, value in changes.items()}
        try:
            return ProjectOptions.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            advice = problem["msg"].removeprefix("Value error, ")
            typed = as_text(changes[name])
            advice = advice if problem["type"] == "value_error" else _allowed(name, typed)
            raise OptionError(name, "", f" cannot be {typed}: {advice}.") from None

    def for_training(self) -> dict[str, object]:
        """The options that the model depends on, so that a change in them needs a refit."""
        return {name: getattr(self, name) for name, option in OPTIONS.items() if option.trains}

    @property
    def named_people(self) -> set[int]:
        """The ids of everybody whom any option names."""
        return WorkFilter.parse(
            word for name in WHOSE_OPTIONS for word in getattr(self, name)
        ).people

    def wants_recheck_tab(self, state: RoundState) -> bool:
        """Whether to keep the re-check tab. With `auto`, it is kept once labels were added."""
        return bool(state.labels_added) if self.re_check is None else self.re_check

    def suggest(self, job: TaskType, has_theirs: bool) -> Suggest:
        """Decide whose answers are suggested.

        `auto` gives way to the team's own model, and leaves the papers' methods as published.
        """
        if self.pre_annotate:
            return Suggest.ALWAYS
        if has_theirs:
            return Suggest.THEIRS
        strategy = STRATEGIES.get(self.strategy_for(job))
        is_papers = self.encoder == NONE and strategy and strategy.published
        return Suggest.NONE if self.pre_annotate is False or is_papers else Suggest.AUTO

    def strategy_for(self, job: TaskType) -> str:
        return chosen(self.strategy, job)

    def check_fit(self, job: TaskType) -> None:
        """Refuse options that clash, and a strategy that does not suit a project of this job."""
        if self.llm and self.learn_from:
            raise OptionError(
                "llm", "One other model can be weighed. Set --learn-from or ", " to none."
            )
        if self.strategy == OFF:
            return
        if self.strategy_for(job) not in fitting(job):
            problem = f"The strategy {self.strategy} does not fit a {job} project. Give "
            raise OptionError("strategy", problem, f" one of {', '.join(fitting(job))}, {OFF}.")
        if self.per_second and job is TaskType.SPANS:
            problem = "In a spans project, coverage and cost-cause divide by seconds already. Set "
            raise OptionError("per_second", problem, " to off.")


OPTIONS: dict[str, Option] = {
    name: cast(Any, field.json_schema_extra)["shown"]
    for name, field in ProjectOptions.model_fields.items()
}

# The options that name work by its author or its time.
WHOSE_OPTIONS = [name for name, option in OPTIONS.items() if option.kind == "list"]


def as_text(value: object) -> str:
    """An option's value as a person would type it."""
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if isinstance(value, bool):
        return "on" if value else "off"
    return AUTO if value is None else str(value)


def _read(name: str, value: object) -> object:
    """Turn what was given for an option into a value for the model to validate.

    `auto` gives the default, and of a file only its name is kept.
    """
    if isinstance(value, Upload | UnreadFile):
        return value.name
    option = OPTIONS[name]
    text = as_text(value).strip()
    if option.kind == "labels" and text not in ("", AUTO, NONE):  # a label may be called Auto
        words = value if isinstance(value, list | tuple) else text.split(",")
        return [label for word in words if (label := str(word).strip())]
    if option.kind in ("file", "labels", "name") and text.lower() in ("", NONE):
        text = AUTO
    if text.lower() == AUTO:
        return ProjectOptions.model_fields[name].default
    if option.choices and text.lower() not in option.choices:
        raise OptionError(
            name, "", f" cannot be {text}: choose one of {', '.join(option.choices)}."
        )
    if option.kind in ("percent", "score") and (typed_number := NUMBER.fullmatch(text)):
        number = float(typed_number[1].replace(",", "."))
        # No score is above 1, so 85 can only mean 85%. But 1.5 is a slip, and is refused.
        return (
            number / 100 if typed_number[2] or (option.kind == "score" and number >= 10) else number
        )
    if option.kind == "file":  # a path from a request must never be opened
        raise OptionError(name, "", " takes a file, from the command line or the dashboard.")
    if option.kind == "model":
        return name_or_folder(text)
    if option.kind == "list":
        return [text]
    return text.lower() if option.choices else text


def _allowed(name: str, typed: str) -> str:
    """What an option takes. Limits are in percent for somebody who typed a percentage."""
    if OPTIONS[name].kind == "switch":
        return "give on, off or auto"
    limits = {
        key: getattr(limit, key)
        for limit in ProjectOptions.model_fields[name].metadata
        for key in ("ge", "gt", "le", "lt", "max_length")
        if hasattr(limit, key)
    }
    if "max_length" in limits:
        return f"give 1 to {limits['max_length']} characters"
    low, high = (
        f"{bound:.0%}" if typed.endswith("%") else f"{bound:,}" for bound in limits.values()
    )
    if "gt" in limits:
        return f"give a number between {low} and {high}"
    whole = "" if OPTIONS[name].kind == "percent" else "whole "
    return f"give a {whole}number from {low} to {high}"


def name_or_folder(text: str) -> str:
    """Read a model's name or folder.

    A folder is made absolute, because the workers have another current folder.
    """
    if text.lower() == NONE:
        return NONE
    with suppress(OSError, ValueError, RuntimeError):  # it cannot be a path
        if text.startswith((".", "~")) or (text and Path(text).is_dir()):
            return str(Path(text).expanduser().resolve())
    return text
