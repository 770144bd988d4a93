"""What must be known of an ONNX file that somebody else has made."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import onnx
from onnx.external_data_helper import ExternalDataInfo

from labelthrift.encoders import hub
from labelthrift.encoders.runtimes import onnx_network, token_shape
from labelthrift.features.recipe import EncoderId

# The names that exporters give to the vectors of the tokens.
TOKEN_VECTORS = ("last_hidden_state", "token_embeddings")
# The names that configs give to the length of those vectors.
WIDTH_KEYS = ("hidden_size", "dim", "d_model", "n_embd")


def run_from(file: str, path: Path, encoder: EncoderId, config: Mapping[str, Any]) -> EncoderId:
    """Pin the encoder to this ONNX file of its own, of which `path` is this machine's copy."""
    graph = onnx.load(path, load_external_data=False).graph
    external = tuple(str(PurePosixPath(file).parent / name) for name in _data_files(graph))
    for name in external:
        if not hub.find(encoder.name, name, encoder.revision):
            raise ValueError(f"it lacks the file {name}")
    # A file may also end in a task's head, whose scores must not be taken for the tokens' vectors.
    width = next(config[key] for key in WIDTH_KEYS if key in config)
    outputs = [output.name for output in graph.output if "logits" not in output.name]
    del graph  # It holds the weights, which are about to be loaded again.
    for output in sorted(outputs, key=lambda name: name not in TOKEN_VECTORS):
        if token_shape(onnx_network(path, config, output, threads=1)) == (width,):
            return replace(encoder, weights=file, output=output, external_data=external)
    raise ValueError(f"no output of {path.name} has {width} numbers for each token")


def _data_files(graph: onnx.GraphProto) -> list[str]:
    """List the files in which a graph keeps its arrays. They must be in its own folder."""
    files = {ExternalDataInfo(tensor).location for tensor in _tensors(graph)} - {""}
    for name in files:
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise ValueError(f"it keeps data in {name}, outside its folder")
    return sorted(files)


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    """Every tensor of the graph: its weights, its nodes' constants, and those of subgraphs."""
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        yield attribute.t
        if attribute.HasField("g"):
            yield from _tensors(attribute.g)
