"""Against what Transformers gave for the tiny models of `tests/frozen/freeze_encoders.py`."""

import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from labelthrift.encoders.bert_graph import build
from labelthrift.encoders.runtimes import onnx_network
from tests.support.frozen import FROZEN

# Seven-bit weights cost these narrow models up to 0.046. A misplaced weight costs ten times that.
ROUNDING = 0.06


def errors(model_type, layers, tmp_path, weights=None):
    """Each token's distance from Transformers' vector, as a share of that one's length."""
    folder = FROZEN / f"encoder-{model_type}"
    config, expected = (
        json.loads((folder / "config.json").read_text()),
        np.load(folder / "expected.npz"),
    )
    build(weights or folder / "model.safetensors", config, layers, tmp_path / "model.onnx")
    ours = onnx_network(tmp_path / "model.onnx", config, None, 1)(expected["ids"])
    theirs = expected["layers"][layers[0] : layers[1] + 1].mean(axis=0)
    return np.linalg.norm(ours - theirs, axis=2) / np.linalg.norm(theirs, axis=2)


@pytest.mark.parametrize("layers", [(1, 2), (3, 3)])
@pytest.mark.parametrize("model_type", ["bert", "roberta", "xlm-roberta", "distilbert"])
def test_the_graph_gives_the_vectors_of_transformers(model_type, layers, tmp_path):
    assert errors(model_type, layers, tmp_path).mean() < ROUNDING


def test_an_older_checkpoint_in_half_precision_is_read(tmp_path):
    old = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): each
        for name, each in load_file(FROZEN / "encoder-bert" / "model.safetensors").items()
    }
    halved = {name: each.astype(ml_dtypes.bfloat16) for name, each in old.items()}
    save_file(halved, path := tmp_path / "old.safetensors")
    assert errors("bert", (3, 3), tmp_path, path).mean() < ROUNDING
