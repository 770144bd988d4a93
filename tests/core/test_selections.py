from datetime import UTC, datetime

import pytest

from labelthrift.core.selections import WorkFilter, words_of
from labelthrift.core.values import Judgement


@pytest.mark.parametrize(
    ("text", "person", "at", "is_named"),
    [
        ("7:2026-03-01T14:00..", 7, "2026-03-01T14:00", True),
        ("7:2026-03-01T14:00..", 7, "2026-03-01T13:59:59", False),
        ("7:2026-03-01T14:00..", 8, "2026-03-02T00:00", False),
        ("7:..2026-03-01T14:00", 7, "2026-03-01T14:00:59", True),
        ("7:..2026-03-01T14:00:10", 7, "2026-03-01T14:00:11", False),
        ("7:2026-03-01", 7, "2026-03-01T23:59:59", True),
        ("7:2026-03-01", 7, "2026-03-02T00:00", False),
        ("2026-03-01T15:00+01:00..", 8, "2026-03-01T14:00", True),
        ("3, 7:2026-03-01", 3, "2027-01-01T00:00", True),
    ],
)
def test_work_is_named_by_person_by_time_or_by_both(text, person, at, is_named):
    moment = datetime.fromisoformat(at).replace(tzinfo=UTC).timestamp()
    work = Judgement(1, 1, person, (), 5, moment)
    assert (work in WorkFilter.parse(words_of([text]))) is is_named


@pytest.mark.parametrize("word", ["7:", "7:noon", "..", "7:2026-03-02..2026-03-01", "a@b.invalid"])
def test_anything_else_is_refused_with_examples(word):
    with pytest.raises(ValueError, match="7:2026-03-01T14:00"):
        WorkFilter.parse([word])
