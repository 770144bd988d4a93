"""Our array arithmetic against crfsuite's own tagger."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Task
from labelthrift.demo.sentences import LABELS as DEMO_LABELS
from labelthrift.features.features import Features
from labelthrift.features.index import TokenIndex
from labelthrift.features.recipe import Recipe
from labelthrift.features.time_features import NAMES
from labelthrift.learners.crf import learner
from labelthrift.learners.inference import expected_entities
from labelthrift.learners.protocol import Examples
from tests.support.team import model_of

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
    examples = Examples(Question(TaskType.SPANS, LABELS), Features.of(labelled, Recipe()), tags)
    posterior = learner.fit(examples, None).posterior(Features.of(pool, Recipe()))
    assert np.abs(posterior.probabilities - expected).max() < 1e-4


def test_marginals_and_tags_equal_crfsuites_on_long_documents(learned, pool, sentences):
    labelled = pool.index.select(np.arange(40))
    tags = labelled.tags(np.arange(40), [each.spans for each in sentences[:40]], DEMO_LABELS)[0]
    texts = [" ".join(each.text for each in sentences[40:90]), "no full stop for fever " * 150]
    documents = Features.of(index_of(texts), Recipe())
    marginals, best = crfsuite_says(labelled, tags, documents.index)
    assert np.abs(model_of(learned).posterior(documents).probabilities - marginals).max() < 1e-4
    assert np.array_equal(model_of(learned).decisions(documents), best)


def test_expected_counts_are_close_to_the_true_ones_on_training_texts(learned, pool, sentences):
    posterior = model_of(learned).posterior(pool)
    entities = pool.time_features([expected_entities(pool, posterior)])[
        :40, NAMES.index("entities")
    ]
    assert entities == pytest.approx([len(each.spans) for each in sentences[:40]], abs=0.3)
    entropy = pool.sum_by_task(posterior.uncertainty)
    assert entropy[:40].mean() < entropy[40:].mean() / 2
