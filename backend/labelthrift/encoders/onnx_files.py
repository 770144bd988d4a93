"""What must be known of an ONNX file that somebody else has made."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import onnx

# The names that exporters give to the vectors of the tokens.
TOKEN_VECTORS = ("last_hidden_state", "token_embeddings")


def described(path: Path) -> tuple[list[str], set[str]]:
    """The outputs that may be the tokens' vectors, the likeliest first, and its data files."""
    graph = onnx.load(path, load_external_data=False).graph
    outputs = [output.name for output in graph.output if "logits" not in output.name]
    files = {
        entry.value
        for tensor in _tensors(graph)
        for entry in tensor.external_data
        if entry.key == "location"
    }
    if outside := [
        name for name in files if name.startswith("/") or ".." in PurePosixPath(name).parts
    ]:
        raise ValueError(f"it keeps data in {outside[0]}, outside its folder")
    return sorted(outputs, key=lambda name: name not in TOKEN_VECTORS), files


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        yield attribute.t
        if attribute.HasField("g"):
            yield from _tensors(attribute.g)
