"""Tasks and work that a manager names: ranges of ids, people, and times."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf

import numpy as np

from labelthrift.core.values import BoolArray, IntArray, Judgement

AUTO = "auto"
NONE = "none"
SEPARATORS = re.compile(r"[,;\s]+")


def words_of(texts: Iterable[str]) -> list[str]:
    """Split what a manager typed into words, keeping "1 - 5" whole and dropping "none"."""
    closed_up = (re.sub(r"\s*(\.\.|-)\s*", r"\1", text) for text in texts)
    words = (word for text in closed_up for word in SEPARATORS.split(text))
    return [word for word in words if word.lower() not in ("", NONE)]


@dataclass(frozen=True)
class TaskRanges:
    ranges: tuple[tuple[int, int], ...] = ()  # both ends count

    @classmethod
    def parse(cls, text: str) -> "TaskRanges":
        """Read ids and ranges of them, such as "1-200,305"."""
        ranges = []
        for word in words_of([text]):
            ends = re.fullmatch(r"([0-9]{1,18})(?:(?:-|\.\.)([0-9]{1,18}))?", word)
            # A single id is a range that ends where it begins.
            if not ends or int(ends[1]) > int(ends[2] or ends[1]):
                raise ValueError("give task ids and ranges of them, such as 1-200,305, or none")
            ranges.append((int(ends[1]), int(ends[2] or ends[1])))
        return cls(tuple(ranges))

    def hold(self, task_ids: IntArray) -> BoolArray:
        """Tell for each id whether it is in any of the ranges.

        It is, if more ranges have begun at or before it than have ended before it.
        """
        firsts, lasts = np.sort(np.array(self.ranges, dtype=np.int64).reshape(-1, 2), axis=0).T
        is_inside: BoolArray = firsts.searchsorted(task_ids, "right") > lasts.searchsorted(task_ids)
        return is_inside


# A person, or None for anybody, with the first and the last moment that count.
Clause = tuple[int | None, float, float]


@dataclass(frozen=True)
class WorkFilter:
    """Each word names a person, a time, or a person within a time."""

    clauses: tuple[Clause, ...]

    @classmethod
    def parse(cls, words: Iterable[str]) -> "WorkFilter":
        """Read words such as "7", "2026-03-01..2026-03-15" and "7:2026-03-01T14:00.."."""
        try:
            parts = map(person_and_time, words)
            return cls(tuple((int(who) if who else None, *_period(when)) for who, when in parts))
        except ValueError:
            raise ValueError(
                "give a user's id or email address, a day such as 2026-03-01, days such as "
                "2026-03-01..2026-03-15, a user within a time such as 7:2026-03-01T14:00.., or none"
            ) from None

    @property
    def people(self) -> set[int]:
        """Everybody who is named, for whatever time."""
        return self.people_at(None)

    def people_at(self, moment: float | None) -> set[int]:
        """The people who are named for that moment. With None, those named for any."""
        return {
            person
            for person, start, end in self.clauses
            if person is not None and (moment is None or start <= moment <= end)
        }

    def __contains__(self, judgement: Judgement) -> bool:
        """Whether it names the work of whoever answers for this judgement's labels."""
        moment = judgement.updated_at if judgement.editor else judgement.submitted_at
        return self.names(judgement.owner, moment)

    def names(self, annotator: int, moment: float) -> bool:
        """Whether it names the work that this person did at that moment."""
        for person, start, end in self.clauses:
            if person in (None, annotator) and start <= moment <= end:
                return True
        return False


def person_and_time(word: str) -> tuple[str, str]:
    """Split a word into its person and its time.

    The person is an id or an email address. Either part may be empty.
    """
    parts = re.fullmatch(r"([0-9]{1,18}|[^:]+@[^:]+)(?::(.+))?", word)
    return (parts[1], parts[2] or "") if parts else ("", word)


def renaming(word: str, name_of: Callable[[str], str]) -> str:
    """The same word, with another name for its person."""
    person, _ = person_and_time(word)
    return name_of(person) + word.removeprefix(person) if person else word


def _period(text: str) -> tuple[float, float]:
    """The first and the last moment of a range of time.

    Either end may be left open. The last day, minute or second counts whole.
    """
    first, dots, last = text.partition("..")
    last = last if dots else first
    start = _moment(first) if first else -inf
    end = _moment(last) + _length(last) if last else inf
    if start > end or text == "..":
        raise ValueError
    return start, end


def _moment(text: str) -> float:
    """Read a time as epoch seconds. It is in UTC, unless it names its own offset."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _length(text: str) -> float:
    """The seconds from the start of the named day, hour, minute or second to its last instant."""
    clock = re.search(r"T([0-9:]+)", text.upper())
    digits = len(clock[1].replace(":", "")) if clock else 0
    # A day has no digits of a clock, an hour has two, and a minute four.
    return {0: 86_400, 2: 3600, 4: 60}.get(digits, 1) - 1e-6
