"""Tasks and work that a manager names: ranges of ids, people, and ranges of dates."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Protocol

import numpy as np

from labelthrift.core.values import BoolArray, IntArray

AUTO, NONE = "auto", "none"
SEPARATORS = re.compile(r"[,;\s]+")


def words_of(texts: Iterable[str]) -> list[str]:
    closed_up = (re.sub(r"\s*(\.\.|-)\s*", r"\1", text) for text in texts)
    words = (word for text in closed_up for word in SEPARATORS.split(text))
    return [word for word in words if word.lower() not in ("", NONE)]


@dataclass(frozen=True)
class TaskRanges:
    ranges: tuple[tuple[int, int], ...] = ()  # both ends count

    @classmethod
    def parse(cls, text: str) -> "TaskRanges":
        ranges = []
        for word in words_of([text]):
            found = re.fullmatch(r"([0-9]{1,18})(?:(?:-|\.\.)([0-9]{1,18}))?", word)
            if not found or int(found[1]) > int(found[2] or found[1]):
                raise ValueError("give task ids and ranges of them, such as 1-200,305, or none")
            ranges.append((int(found[1]), int(found[2] or found[1])))
        return cls(tuple(ranges))

    def hold(self, task_ids: IntArray) -> BoolArray:
        firsts, lasts = np.sort(np.array(self.ranges, dtype=np.int64).reshape(-1, 2), axis=0).T
        begun: BoolArray = firsts.searchsorted(task_ids, "right") > lasts.searchsorted(task_ids)
        return begun


class Submitted(Protocol):
    @property
    def annotator(self) -> int: ...

    @property
    def submitted_at(self) -> float: ...


@dataclass(frozen=True)
class WorkFilter:
    people: frozenset[int]
    periods: tuple[tuple[float, float], ...]

    @classmethod
    def parse(cls, words: Iterable[str]) -> "WorkFilter":
        words = list(words)
        people = {word for word in words if word.isdecimal()}
        periods = tuple(_period(word) for word in words if word not in people)
        return cls(frozenset(map(int, people)), periods)

    def __contains__(self, annotation: Submitted) -> bool:
        return annotation.annotator in self.people or any(
            start <= annotation.submitted_at <= end for start, end in self.periods
        )


def _period(word: str) -> tuple[float, float]:
    """Whole days in UTC. Either end may be left open."""
    first, dots, last = word.partition("..")
    try:
        start = date.fromisoformat(first) if first else date.min
        end = (date.fromisoformat(last) if last else date.max) if dots else start
        if start > end or not (first or last):
            raise ValueError
    except ValueError:
        raise ValueError(
            "give a user's id or email address, a day such as 2026-03-01, days such as "
            "2026-03-01..2026-03-15, or none"
        ) from None
    begins, ends = datetime.combine(start, time.min, UTC), datetime.combine(end, time.max, UTC)
    return begins.timestamp(), ends.timestamp()
