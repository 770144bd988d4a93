"""Other people's files, made from a real encoder."""

import json
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from labelthrift.encoders.encoder import Encoder, load_encoder
from labelthrift.encoders.files import copy_encoder, folder_of
from labelthrift.encoders.hub import EncoderError, download
from labelthrift.encoders.pinning import pin
from tests.support.team import SMALL_ENCODER, small_encoder

TEXTS = ["She flew to Lisbon.", "word " * 300]


def vectors(encoder):
    return np.vstack(load_encoder(encoder).of_texts(TEXTS))


@pytest.fixture
def folder(tmp_path):
    """It has the small encoder as an ONNX file, which also takes `position_ids`."""
    copy_encoder(small_encoder(), tmp_path / "onnx")
    return tmp_path / "onnx"


def add_head(folder, name, keep_vectors):
    """Nine scores for each token become the first output."""
    model = onnx.load(folder / "model.onnx")
    graph, (own,) = model.graph, list(model.graph.output)
    graph.initializer.append(numpy_helper.from_array(np.ones((384, 9), np.float32), "head"))
    graph.node.append(helper.make_node("MatMul", [own.name, "head"], [name]))
    graph.output.insert(0, helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
    if not keep_vectors:
        graph.output.pop()
    onnx.save(model, folder / "model.onnx")


def test_the_tokens_vectors_are_found_beside_a_head(folder):
    add_head(folder, "scores", keep_vectors=True)
    assert np.array_equal(vectors(pin(str(folder))), vectors(small_encoder()))


@pytest.mark.parametrize("name", ["logits", "output_0", "token_embeddings"])
def test_a_file_with_only_a_head_is_refused(folder, name):
    add_head(folder, name, keep_vectors=False)
    with pytest.raises(EncoderError, match=r"no output of model\.onnx has 384 numbers"):
        pin(str(folder))


def test_external_data_goes_with_a_copy(folder, tmp_path):
    model = onnx.load(folder / "model.onnx")
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="arrays")
    encoder = pin(str(folder))
    copy_encoder(encoder, tmp_path / "copy")
    (folder / "arrays").unlink()
    copied = Encoder(tmp_path / "copy", encoder)
    assert np.array_equal(np.vstack(copied.of_texts(TEXTS)), vectors(small_encoder()))
    with pytest.raises(EncoderError, match="lacks the file arrays"):
        pin(str(folder))


def test_a_vocabulary_serves_in_place_of_a_tokenizer(folder):
    (folder / "tokenizer.json").unlink()
    for name in ("vocab.txt", "tokenizer_config.json"):
        shutil.copy(download(SMALL_ENCODER, name, small_encoder().revision), folder)
    assert np.array_equal(vectors(pin(str(folder))), vectors(small_encoder()))


@pytest.mark.parametrize("settings", [None, "{}"])
@pytest.mark.parametrize(("word", "keeps_case"), [("Lisbon", True), ("lisbon", False)])
def test_a_vocabulary_with_capitals_keeps_the_case(folder, settings, word, keeps_case):
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text(f"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n{word}\n")
    if settings:
        (folder / "tokenizer_config.json").write_text(settings)
    capital, small = load_encoder(pin(str(folder))).of_texts(["Lisbon", "lisbon"])
    assert np.array_equal(capital, small) != keeps_case


def test_a_models_own_window_and_prefix_are_heeded(folder):
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 32}')
    prompts = {"prompts": {"plain": "topic: "}, "default_prompt_name": "plain"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    encoder = pin(str(folder))
    assert (encoder.window, encoder.prefix) == (32, "topic: ")
    assert not np.array_equal(vectors(encoder)[1], vectors(replace(encoder, window=256))[1])
    prefixed, plain = load_encoder(encoder), load_encoder(small_encoder())
    (with_prefix,) = prefixed._run([prefixed._tokenizer.encode("old cars")])
    (written_out,) = plain._run([plain._tokenizer.encode("topic: old cars")])
    assert np.array_equal(with_prefix, np.delete(written_out, [1, 2], axis=0))


def test_a_folder_is_refused_once_it_changes(folder):
    encoder = pin(str(folder))
    (folder / "model.onnx").write_text("damaged")
    with pytest.raises(EncoderError, match="no longer holds the encoder"):
        folder_of(encoder)
    with pytest.raises(EncoderError, match="cannot be run"):
        pin(str(folder))


def test_pickled_weights_are_never_taken(tmp_path):
    for name in ("config.json", "tokenizer.json", "pytorch_model.bin"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(EncoderError, match="pickled weights are never loaded"):
        pin(str(tmp_path))
