"""With a real encoder, which is downloaded once."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core.questions import TaskType
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Task
from labelthrift.demo.sentences import generate
from labelthrift.encoders import encoder as encoding
from labelthrift.encoders.choice import choose_encoder, default_encoder
from labelthrift.encoders.encoder import load_encoder, pooled
from labelthrift.encoders.hub import EncoderError
from labelthrift.features.features import Features
from labelthrift.features.index import TokenIndex
from labelthrift.features.recipe import Recipe
from labelthrift.features.vectors import from_codes, unit
from tests.support.team import small_encoder


@pytest.fixture
def encoder():
    return load_encoder(small_encoder())


def token_vectors(encoder, text):
    features = Features.of(TokenIndex.build([Task(0, text)], Tokenizer()), Recipe())
    return from_codes(encoder.added_to(features, [text]).dense.codes())


def test_a_text_far_longer_than_the_window_has_a_vector_for_every_word(encoder):
    start = "The committee met again and talked about the weather. " * 120
    sea, boat, tax = (
        token_vectors(encoder, f"{start}We saw the {it}") for it in ("sea", "ocean", "tax")
    )
    assert len(sea) == 1204
    assert np.linalg.norm(sea, axis=1) == pytest.approx(1, abs=0.02)
    assert sea[-1] @ boat[-1] > sea[-1] @ tax[-1] + 0.1


def test_the_end_of_a_long_text_counts_in_its_vector(encoder):
    start = "word " * 600
    one, other = encoder.of_texts([start + "football " * 200, start + "cancer " * 200])
    assert not np.array_equal(one, other)


def test_a_word_gets_the_mean_of_the_pieces_that_overlap_it():
    # Two windows, which both have the piece from 4 to 6. Marks around a window have no length.
    offsets = np.array([[0, 0], [0, 2], [2, 3], [4, 6], [0, 0], [0, 0], [4, 6], [7, 9], [0, 0]])
    codes = pooled(offsets, np.eye(9, dtype=np.float32), np.array([[0, 3], [4, 6], [6, 7]]))
    assert [np.flatnonzero(each).tolist() for each in codes] == [[1, 2], [3, 6], []]


def test_a_wide_encoder_is_narrowed_and_keeps_its_likenesses():
    wide = np.random.default_rng(0).normal(size=(3, 1024)).astype(np.float32)
    wide[1] = wide[0] + 0.3 * wide[1]
    extents = np.array([[0, 1], [1, 2], [2, 3]])
    narrow = from_codes(pooled(extents, wide, extents))
    assert narrow.shape == (3, encoding.MOST_DIMENSIONS)
    assert narrow @ narrow.T == pytest.approx(unit(wide) @ unit(wide).T, abs=0.1)


@given(st.text(min_size=1, max_size=30))
def test_any_text_is_encoded(text):
    assert np.isfinite(token_vectors(load_encoder(small_encoder()), text)).all()


def test_a_text_has_the_same_vectors_whatever_it_is_encoded_with(encoder):
    texts = [each.text for each in generate(200)]
    alone = [encoder.of_texts([text])[0] for text in texts]
    assert np.array_equal(encoder.of_texts(texts), alone)
    assert np.array_equal(load_encoder(small_encoder(), threads=2).of_texts(texts), alone)


def test_a_bad_name_is_explained():
    with pytest.raises(EncoderError, match="neither a model's name nor a folder"):
        choose_encoder("not a name", "en", TaskType.SPANS)


def test_auto_goes_by_the_language_and_the_task_type():
    assert "multilingual" in default_encoder("nl", TaskType.CHOICES)
    assert default_encoder("en", TaskType.SPANS) == "FacebookAI/roberta-base"
    assert choose_encoder("auto", "en", TaskType.CHOICES) == small_encoder()
    assert re.fullmatch("[0-9a-f]{40}", small_encoder().revision)


def test_pytorch_gives_the_vectors_that_our_graph_does(with_torch):
    with_torch("-c", "from tests.encoders.test_encoder import *; compare_with_pytorch()")


def compare_with_pytorch():
    encoder, same = (
        load_encoder(it) for it in (small_encoder(), replace(small_encoder(), layers=None))
    )
    ours, theirs = (token_vectors(each, "She flew to Lisbon.") for each in (encoder, same))
    assert (ours * theirs).sum(axis=1).min() > 0.98


def test_passages_get_the_vectors_that_their_words_have_in_the_whole_document(encoder):
    passages = ["The river had risen. ", "We sat on the bank. ", "It was wet."]
    tasks = [Task(number, text, document=7) for number, text in enumerate(passages)]
    tasks.append(Task(3, "We sat on the bank.  ", document=8))
    features = Features.of(TokenIndex.build(tasks, Tokenizer()), Recipe())
    rows = np.array([2, 3, 0, 1])
    last, apart, *others = encoder.of_tasks(features, rows, [tasks[row].text for row in rows])
    whole = token_vectors(encoder, "".join(passages))
    assert np.array_equal(from_codes(np.vstack([*others, last])), whole)
    assert np.array_equal(from_codes(apart), token_vectors(encoder, tasks[3].text))
