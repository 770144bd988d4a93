"""What must be known of an ONNX file that somebody else has made."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import onnx

from labelthrift.encoders.runtimes import onnx_network, token_shape

# The names that exporters give to the vectors of the tokens.
TOKEN_VECTORS = ("last_hidden_state", "token_embeddings")


def external_data(path: Path) -> list[str]:
    """List the files in which an ONNX file keeps its arrays. They must be in its folder."""
    tensors = _tensors(onnx.load(path, load_external_data=False).graph)
    files = {
        entry.value
        for tensor in tensors
        for entry in tensor.external_data
        if entry.key == "location"
    }
    for name in files:
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise ValueError(f"it keeps data in {name}, outside its folder")
    return sorted(files)


def token_output(path: Path, config: Mapping[str, Any]) -> str:
    """Find the output that has the tokens' vectors.

    A file may also end in a task's head, whose scores must not be taken for vectors.
    """
    width = next(
        config[key] for key in ("hidden_size", "dim", "d_model", "n_embd") if key in config
    )
    names: list[str] = [
        output.name for output in onnx.load(path, load_external_data=False).graph.output
    ]
    for name in sorted(names, key=lambda name: name not in TOKEN_VECTORS):
        if "logits" not in name and token_shape(onnx_network(path, config, name, threads=1)) == (
            width,
        ):
            return name
    raise ValueError(f"no output of {path.name} has {width} numbers for each token")


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    """Every tensor of the graph: its weights, its nodes' constants, and those of subgraphs."""
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        yield attribute.t
        if attribute.HasField("g"):
            yield from _tensors(attribute.g)
