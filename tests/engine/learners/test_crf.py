"""Our array arithmetic against crfsuite's own tagger."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core import bio
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Task
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.learners.crf import learner

LABELS = ("a", "b")
WORDS = st.sampled_from(
    ["pain", "Pain", "ECG", "of", "5mg", ".", "-->", "a:b", "🙂", "é"]
) | st.text("abcXY1", min_size=1, max_size=6)
TEXTS = st.lists(st.lists(WORDS, min_size=1, max_size=12).map(" ".join), min_size=1, max_size=8)


def index_of(texts):
    return TokenIndex.build([Task(*task) for task in enumerate(texts)], Tokenizer())


def crfsuite_says(labelled, tags, pool):
    """Marginals and best tags for the pool, from a crfsuite model of the same examples."""
    keys, sentences = learner.attributes(labelled)
    names = {key: str(number) for number, key in enumerate(keys.tolist())}
    pool_keys, pool_sentences = learner.attributes(pool)
    renamed = [
        [[names.get(int(pool_keys[int(name)]), "unseen") for name in token] for token in sentence]
        for sentence in pool_sentences
    ]
    seen = np.unique(tags)
    with learner.fitted(sentences, seen.searchsorted(tags)) as model:
        marginals = [
            [token[str(column)] for column in range(len(seen))]
            for sentence in renamed
            for token in model.predict_marginals_single(sentence)
        ]
        best = [int(column) for sentence in renamed for column in model.predict_single(sentence)]
    return np.array(marginals), seen[best]


@given(TEXTS, TEXTS, st.data())
def test_marginals_equal_crfsuites(labelled_texts, pool_texts, data):
    labelled, pool = index_of(labelled_texts), index_of(labelled_texts + pool_texts)
    size = len(labelled.lexemes)
    tags = np.array(data.draw(st.lists(st.integers(0, 4), min_size=size, max_size=size)))
    expected, _ = crfsuite_says(labelled, tags, pool)
    assert np.abs(learner.train(labelled, tags, LABELS).marginals(pool) - expected).max() < 1e-4


def test_marginals_and_spans_equal_crfsuites_on_long_documents(learned, pool, sentences):
    labelled = pool.index.select(np.arange(40))
    tags = np.concatenate(
        [
            bio.encode(sentences[row].spans, *offsets(labelled, row), learned.predictor.labels)[0]
            for row in range(40)
        ]
    )
    documents = index_of(
        [" ".join(each.text for each in sentences[40:90]), "no full stop for fever " * 150]
    )
    marginals, best = crfsuite_says(labelled, tags, documents)
    assert np.abs(learned.predictor.marginals(documents) - marginals).max() < 1e-4
    assert learned.predictor.spans(documents) == [
        bio.decode(
            best[documents.tokens_of(row)], *offsets(documents, row), learned.predictor.labels
        )
        for row in range(2)
    ]


def offsets(index, row):
    return index.starts[index.tokens_of(row)], index.ends[index.tokens_of(row)]


def test_expected_counts_are_close_to_the_true_ones_on_training_texts(learned, pool, sentences):
    assessment = learned.predictor.assess(pool.index)
    assert assessment.entities[:40] == pytest.approx(
        [len(s.spans) for s in sentences[:40]], abs=0.3
    )
    assert assessment.entropy[:40].mean() < assessment.entropy[40:].mean() / 2
