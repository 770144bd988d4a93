"""Build an int8 ONNX graph from the safetensors of a BERT, RoBERTa, XLM-R or DistilBERT.

Each token is quantised by a scale of its own. ONNX Runtime's dynamic quantisation has one scale
for a whole call, which would make a text's vectors depend on the texts that it is run with.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

OUTPUT = "last_hidden_state"
# Weights have seven bits. With eight, their sums overflow on processors without VNNI.
LARGEST_WEIGHT = 63
LARGEST_BYTE = 127
# The word embeddings are read this many rows at a time, since XLM-R's take 770 MB as floats.
ROWS_AT_ONCE = 10_000
# From the names of DistilBERT and of older checkpoints to those of BERT.
RENAMES = {
    r"^.*?(?=embeddings\.|layer\.\d)": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    r"ffn\.lin1": "intermediate.dense",
    r"ffn\.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}


def build(weights: Path, config: Mapping[str, Any], layers: tuple[int, int], target: Path) -> None:
    """Write the model's ONNX graph to `target`.

    `layers` are the first and the last, counted from 1, of those whose mean the graph gives. It has
    no layer after them.
    """
    first, last = layers
    with safe_open(weights, framework="numpy") as file:
        graph = _Graph(file, config)
        states = [graph.embeddings()]
        for number in range(last):
            states.append(graph.layer(states[-1], f"layer.{number}"))
    graph.nodes.append(helper.make_node("Mean", states[first:], [OUTPUT]))
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "pieces"])
        for name in ("input_ids", "position_ids")
    ]
    output = helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["texts", "pieces", None])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
    target.write_bytes(model.SerializeToString())


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, file: Any, config: Mapping[str, Any]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._file = file
        self._names = {_as_in_bert(name): name for name in file.keys()}  # noqa: SIM118
        self._heads = config.get("num_attention_heads") or config["n_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)

    def embeddings(self) -> str:
        """Add LayerNorm(word embedding + position embedding), with the words' in 8 bits."""
        words = self._file.get_slice(self._names["embeddings.word_embeddings.weight"])
        count = words.get_shape()[0]
        parts = [
            _quantised(words[first : min(first + ROWS_AT_ONCE, count)], LARGEST_BYTE)
            for first in range(0, count, ROWS_AT_ONCE)
        ]
        codes, scales = (
            self._node("Gather", np.vstack(column), "input_ids")
            for column in zip(*parts, strict=True)
        )
        of_words = self._node("Mul", self._node("Cast", codes, to=TensorProto.FLOAT), scales)
        positions = self._array("embeddings.position_embeddings.weight")
        # Every token is of type 0, so that type's embedding is added to the positions' once.
        if (types := "embeddings.token_type_embeddings.weight") in self._names:
            positions = positions + self._array(types)[0]
        of_positions = self._node("Gather", positions, "position_ids")
        return self._normalised(of_words, of_positions, "embeddings")

    def layer(self, states: str, name: str) -> str:
        """Add one transformer layer: self-attention, and then the feed-forward network."""
        attended = self._linear(self._attention(states, name), f"{name}.attention.output.dense")
        states = self._normalised(attended, states, f"{name}.attention.output")
        inner = self._node("Gelu", self._linear(states, f"{name}.intermediate.dense"))
        outer = self._linear(inner, f"{name}.output.dense")
        return self._normalised(outer, states, f"{name}.output")

    def _attention(self, states: str, name: str) -> str:
        """Add multi-head self-attention: softmax(Q K^T / sqrt(size of a head)) V.

        It needs no mask, because only windows of equal length are run together.
        """
        names = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        size = len(self._array(f"{names[0]}.bias")) // self._heads
        # A 0 in the shape keeps that axis, so the texts and the pieces stay as they are.
        shape = np.array([0, 0, len(names), self._heads, size])
        joined = self._node("Reshape", self._linear(states, *names), shape)
        by_head = self._node("Transpose", joined, perm=[2, 0, 3, 1, 4])
        query, key, value = (
            self._node("Gather", by_head, np.array(part_number)) for part_number in range(3)
        )
        scores = self._node("MatMul", query, self._node("Transpose", key, perm=[0, 1, 3, 2]))
        shares = self._node("Softmax", self._node("Mul", scores, np.float32(size**-0.5)))
        mixed = self._node("Transpose", self._node("MatMul", shares, value), perm=[0, 2, 1, 3])
        return self._node("Reshape", mixed, np.array([0, 0, -1]))

    def _linear(self, states: str, *names: str) -> str:
        """Add a linear layer in 8 bits: step * (round(states / step) @ weights) + biases.

        Several layers that read the same states are run as one, side by side.
        """
        weights = np.vstack([self._array(f"{name}.weight") for name in names])
        biases = np.concatenate([self._array(f"{name}.bias") for name in names])
        codes, scales = _quantised(weights, LARGEST_WEIGHT)
        # Each token has a step of its own, which brings its largest value to 127.
        largest = self._node("ReduceMax", self._node("Abs", states), np.array([-1]))
        step = self._node("Div", self._node("Max", largest, np.float32(1e-9)), np.float32(127))
        unit_scale = np.float32(1)
        zero_point = np.uint8(128)
        quantised = self._node(
            "QuantizeLinear", self._node("Div", states, step), unit_scale, zero_point
        )
        factors = quantised, codes.T, unit_scale, scales.ravel(), zero_point
        product = self._node("MatMulIntegerToFloat", *factors, domain="com.microsoft")
        return self._node("Add", self._node("Mul", product, step), biases)

    def _normalised(self, states: str, others: str, name: str) -> str:
        """Add the two states, and apply this layer norm to their sum."""
        factors = (self._array(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        total = self._node("Add", states, others)
        return self._node("LayerNormalization", total, *factors, epsilon=self._epsilon)

    def _array(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._file.get_tensor(self._names[name]), np.float32)

    def _node(self, operator: str, *inputs: str | NDArray[Any] | np.generic, **given: Any) -> str:
        """Add one operator. An input is the name of a result, or else a constant."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(
                    numpy_helper.from_array(np.asarray(value), f"constant {len(self.constants)}")
                )
                value = self.constants[-1].name
            names.append(value)
        result = f"{operator} {len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **given))
        return result


def _quantised(rows: NDArray[Any], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers up to `largest`, and for each row the scale that gives its values back."""
    rows = rows.astype(np.float32)
    scales = np.abs(rows).max(axis=1, keepdims=True).clip(min=1e-12) / np.float32(largest)
    return np.round(rows / scales).astype(np.int8), scales


def _as_in_bert(name: str) -> str:
    """Translate the name of a tensor into the one that it has in BERT."""
    for pattern, replacement in RENAMES.items():
        name = re.sub(pattern, replacement, name, count=1)
    return name
