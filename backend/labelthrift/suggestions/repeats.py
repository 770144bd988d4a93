"""Find again what people have marked. It needs no model, so it works from the second task on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from labelthrift.core.questions import Question
from labelthrift.core.values import Answer, IntArray, Judgement
from labelthrift.features.index import TokenIndex
from labelthrift.features.pool import Pool
from labelthrift.features.terms import Terms, phrase_keys
from labelthrift.features.views import view_for
from labelthrift.labels.resolve import LabelTable

# A phrase is suggested if people gave it one label in at least this share of its occurrences.
CONSISTENT = 0.75
# Only the latest work is looked at, up to this many tokens. The model has learned the rest.
LATEST_TOKENS = 40_000
# A phrase of at most this many letters matches only in its own case, as "May" or "US" must.
SHORT_PHRASE = 5


class _Occurrence(NamedTuple):
    first: int
    stop: int
    label: int


def repeats(
    question: Question, pool: Pool, table: LabelTable, rows: IntArray
) -> Iterator[tuple[int, Answer]]:
    """Find the phrases that people mark, in these rows. Each comes with its place among them.

    Where a lead or the manager has ruled on a phrase, the team's habit does not count.
    """
    by_weight = sorted(
        (resolved for resolved in table.values() if resolved.counting.trains),
        key=lambda resolved: (resolved.is_certain, resolved.counting.id),
        reverse=True,
    )
    work = [resolved.counting for resolved in by_weight]
    labelled = pool.rows(judgement.task_id for judgement in work)
    count = int(pool.index.lengths[labelled].cumsum().searchsorted(LATEST_TOKENS)) + 1
    done = view_for(question, pool.select(labelled[:count])).index
    wanted = view_for(question, pool.select(rows)).index
    marked = _marked(question, done, work[:count])
    if not marked:
        return
    firsts, stops, labels = np.array(marked).T
    is_short = done.ends[stops - 1] - done.starts[firsts] <= SHORT_PHRASE
    terms = Terms.of_tokens(done, firsts, stops, is_short, question, labels)

    def phrases(index: TokenIndex) -> list[tuple[tuple[int, int], _Occurrence]]:
        """Each occurrence of a term, under its words in any case and its label."""
        firsts, stops, labels = terms.found_in(index, question)
        keys = zip(phrase_keys(index, firsts, stops).tolist(), labels.tolist(), strict=True)
        places = map(_Occurrence, firsts.tolist(), stops.tolist(), labels.tolist())
        return sorted({*zip(keys, places, strict=True)})

    before = phrases(done)
    rulings = [
        (key, place) for key, place in before if by_weight[done.token_rows[place.first]].is_certain
    ]
    ruled = {key for key, _ in rulings}
    before = rulings + [(key, place) for key, place in before if key not in ruled]
    as_marked = set(marked)
    seen = Counter(key for key, _ in before)
    given = Counter(key for key, place in before if place in as_marked)
    for key, (first, stop, label) in phrases(wanted):
        if given[key] and given[key] >= CONSISTENT * seen[key]:
            extent = int(wanted.starts[first]), int(wanted.ends[stop - 1])
            answer = Answer((extent,), question.labels[label], question.name)
            yield int(wanted.token_rows[first]), answer


def _marked(question: Question, index: TokenIndex, work: Sequence[Judgement]) -> list[_Occurrence]:
    """The spans that are made of whole tokens, with or without spaces around them."""
    spans = [
        (row, span.start, span.end, question.labels.index(span.label))
        for row, judgement in enumerate(work)
        for span in judgement.spans
        if span.question == question.name and span.label in question.labels
    ]
    table = np.array(spans, dtype=np.int64).reshape(-1, 4)
    firsts, stops = index.tokens_within(table[:, 0], table[:, 1:3]).T
    return [
        _Occurrence(first, stop, label)
        for (_, start, end, label), first, stop in zip(
            spans, firsts.tolist(), stops.tolist(), strict=True
        )
        if first < stop and start <= index.starts[first] and index.ends[stop - 1] <= end
    ]
