from collections import Counter
from math import sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from labelthrift.core.questions import TaskType
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Task
from labelthrift.features.index import TokenIndex
from labelthrift.features.instances import Instances
from labelthrift.features.pair_vectors import MOST_SPANS_APART


def instances_of(job, *texts, tokenizer=None, **options):
    """Given spans are written in [brackets]."""
    tasks = []
    for number, marked in enumerate(texts):
        pieces = marked.replace("]", "[").split("[")
        bounds = np.cumsum([len(piece) for piece in pieces]).tolist()
        extents = tuple(zip(bounds[::2], bounds[1::2], strict=False))
        tasks.append(Task(number, "".join(pieces), extents))
    return Instances.build(TokenIndex.build(tasks, tokenizer or Tokenizer()), job, **options)


def products(instances):
    return (instances.bags.matrix @ instances.bags.matrix.T).toarray()


def test_texts_are_sublinear_tf_idf_of_the_words_and_stems_seen_three_times():
    texts = ["cough cough fever", "fever rash Cough", "fever rash pain", "rash", "pain coughs"]
    theirs = TfidfVectorizer(
        sublinear_tf=True,
        analyzer=lambda text: [f for word in text.lower().split() for f in (word, f"{word[:4]}-")],
        vocabulary=["cough", "fever", "rash", "coug-", "feve-", "rash-"],
    )
    expected = theirs.fit_transform(texts)
    pool = instances_of(TaskType.CHOICES, *texts)
    assert products(pool) == pytest.approx((expected @ expected.T).toarray())
    assert products(instances_of(TaskType.CHOICES, *texts, binary=True))[0].tolist() == [
        2,
        2,
        1,
        0,
        0,
    ]

    later = instances_of(TaskType.CHOICES, "cough fever cough unheard", vocabulary=pool.vocabulary)
    assert sorted(later.bags.matrix.data) == pytest.approx(sorted(pool.bags.matrix[0].data))


def global_context(one, other):
    def cosine(*parts):
        first, second = (
            Counter(tuple(words[i : i + n]) for n in (1, 2, 3) for i in range(len(words) - n + 1))
            for words in parts
        )
        lengths = [sqrt(sum(count**2 for count in each.values())) for each in (first, second)]
        return sum(first[gram] * second[gram] for gram in first) / lengths[0] / lengths[1]

    def contexts(fore, between, after):
        middle = ["*", *between, "*"]
        return [fore + middle, middle, middle + after]

    return sum(map(cosine, contexts(*one), contexts(*other)))


WORDS = st.lists(st.sampled_from(["binds", "and", "to", "the"]), max_size=5)


@given(st.tuples(WORDS, WORDS, WORDS), st.tuples(WORDS, WORDS, WORDS))
def test_pair_vectors_give_the_global_context_kernel_whatever_the_names(one, other):
    texts = [
        " ".join([*fore, first, *between, second, *after])
        for (fore, between, after), first, second in [
            (one, "[the receptor]", "[actin]"),
            (other, "[actin]", "[heat shock protein]"),
        ]
    ]
    assert products(instances_of(TaskType.RELATIONS, *texts))[0, 1] == pytest.approx(
        global_context(one, other)
    )


def test_pairs_stay_inside_a_sentence_and_a_long_list_does_not_explode():
    document = "[Ras] binds [Raf] and [MEK]. " + "Nothing happens here. " * 30 + "[ERK] is alone."
    pairs = instances_of(TaskType.RELATIONS, "[One] only", document, "none")
    names = [
        [document.translate({91: None, 93: None})[a:b] for a, b in pairs.about(i)] for i in range(3)
    ]
    assert (pairs.rows.tolist(), names) == (
        [1, 1, 1],
        [["Ras", "Raf"], ["Ras", "MEK"], ["Raf", "MEK"]],
    )
    assert len(instances_of(TaskType.RELATIONS, "[x] " * 150)) < 150 * MOST_SPANS_APART


def test_a_span_is_described_by_its_last_words_and_its_neighbours():
    spans = instances_of(
        TaskType.TYPING,
        "the [IL-2 gene] is",
        "no [p53 gene] was",
        "the [T cells] is",
        "a [X ray] or",
    )
    same_head, same_neighbours, neither = products(spans)[0, 1:]
    assert min(same_head, same_neighbours) > neither


@pytest.mark.parametrize("job", [TaskType.CHOICES, TaskType.TYPING, TaskType.RELATIONS])
@given(
    st.text("ab .-🙂\r\n", min_size=1, max_size=120),
    st.lists(st.tuples(*[st.integers(0, 120)] * 2)),
)
def test_any_spans_that_cover_text_become_instances(job, text, extents):
    usable = sorted({(a, b) for a, b in extents if b <= len(text) and text[a:b].strip()})
    index = TokenIndex.build([Task(1, text, tuple(usable)), Task(2, "b", ())], Tokenizer())
    instances = Instances.build(index, job)
    assert instances.bags.matrix.shape == (len(instances), len(instances.bags.keys))
    if job is TaskType.TYPING:
        assert [instances.about(each) for each in range(len(instances))] == [(e,) for e in usable]
