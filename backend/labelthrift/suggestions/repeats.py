"""Find again what people have marked. It needs no model, so it works from the second task on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from labelthrift.core.questions import Question
from labelthrift.core.values import Answer, IntArray, Judgement
from labelthrift.features.index import TokenIndex
from labelthrift.features.pool import Pool
from labelthrift.features.terms import Terms, label_hashes, phrase_keys
from labelthrift.features.views import view_for
from labelthrift.labels.resolve import LabelTable

# A phrase is suggested if people gave it one label in at least this share of its occurrences.
CONSISTENT = 0.75
# Only the latest work is looked at, up to this many tokens. The model has learned the rest.
LATEST_TOKENS = 40_000
# A phrase of at most this many letters matches only in its own case, as "May" or "US" must.
SHORT_PHRASE = 5


def repeats(
    question: Question, pool: Pool, table: LabelTable, rows: IntArray
) -> Iterator[tuple[int, Answer]]:
    """Find the phrases that people mark, in these rows. Each comes with its task's id.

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
    of_work = view_for(question, pool.select(labelled[:count])).index
    of_rows = view_for(question, pool.select(rows)).index
    firsts, stops, labels = _marked(question, of_work, work[:count])
    if not len(labels):
        return
    is_short = of_work.ends[stops - 1] - of_work.starts[firsts] <= SHORT_PHRASE
    terms = Terms.of_runs(of_work, firsts, stops, is_short, label_hashes(question)[labels])
    marked = {*zip(labels.tolist(), firsts.tolist(), stops.tolist(), strict=True)}

    def occurrences(index: TokenIndex) -> list[tuple[int, ...]]:
        """Of each term: the key of its words in any case, its label, its first token and stop."""
        firsts, stops, labels = terms.found_in(index, question)
        columns = phrase_keys(index, firsts, stops), labels, firsts, stops
        return sorted({*zip(*(column.tolist() for column in columns), strict=True)})

    # For each phrase and label, whether it was marked so, each time that it came up.
    by_team: dict[tuple[int, int], list[bool]] = defaultdict(list)
    rulings: dict[tuple[int, int], list[bool]] = defaultdict(list)
    for key, label, first, stop in occurrences(of_work):
        votes = rulings if by_weight[of_work.token_rows[first]].is_certain else by_team
        votes[key, label].append((label, first, stop) in marked)
    usual = {
        phrase
        for phrase, was_marked in (by_team | rulings).items()
        if was_marked.count(True) >= CONSISTENT * len(was_marked)
    }
    for key, label, first, stop in occurrences(of_rows):
        if (key, label) in usual:
            extent = int(of_rows.starts[first]), int(of_rows.ends[stop - 1])
            answer = Answer((extent,), question.labels[label], question.name)
            yield int(of_rows.task_ids[of_rows.token_rows[first]]), answer


def _marked(question: Question, index: TokenIndex, work: Sequence[Judgement]) -> IntArray:
    """The first tokens, the stops and the labels of the spans that are made of whole tokens."""
    spans = [
        (row, span.start, span.end, question.labels.index(span.label))
        for row, judgement in enumerate(work)
        for span in judgement.spans
        if span.question == question.name and span.label in question.labels
    ]
    table = np.array(spans, dtype=np.int64).reshape(-1, 4)
    tokens = index.tokens_touched(table[:, 0], table[:, 1:3])
    # A span that covers only a part of its first or last token is dropped.
    whole = [
        (first, stop, label)
        for (_, start, end, label), (first, stop) in zip(spans, tokens.tolist(), strict=True)
        if first < stop and start <= index.starts[first] and index.ends[stop - 1] <= end
    ]
    return np.array(whole, dtype=np.int64).reshape(-1, 3).T
