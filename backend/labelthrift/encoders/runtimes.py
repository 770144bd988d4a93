"""Run an encoder's network on token ids. The libraries are imported on use, as they are slow to."""

from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from labelthrift.core.values import IntArray
from labelthrift.encoders.hub import EncoderError
from labelthrift.features.vectors import Floats

# These count their positions from the one after the padding token's.
ROBERTA_FAMILY = ("camembert", "mpnet", "roberta", "xlm-roberta")
# It takes a row of ids for each window, and gives a vector for each id.
Network = Callable[[IntArray], Floats]


def token_shape(network: Network) -> tuple[int, ...]:
    """The shape of what the network gives for one token."""
    return network(np.zeros((1, 2), np.int64)).shape[2:]


def has_torch() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def has_gpu() -> bool:
    return has_torch() and import_module("torch").cuda.is_available()


def onnx_network(
    weights: Path, config: Mapping[str, Any], output: str | None, threads: int
) -> Network:
    """Load an ONNX file to run on the CPU. Without a named `output`, its first is read."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Level 3 logs only errors.
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    inputs = session.get_inputs()
    outputs = [output or session.get_outputs()[0].name]
    first_position = (
        config.get("pad_token_id", 1) + 1 if config.get("model_type") in ROBERTA_FAMILY else 0
    )

    def run(ids: IntArray) -> Floats:
        # Graphs differ in their inputs, so each gets those of these that it asks for.
        feeds = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.ones_like(ids).cumsum(axis=1) - 1 + first_position,
        }
        return np.asarray(
            session.run(outputs, {wanted.name: feeds[wanted.name] for wanted in inputs})[0], "f"
        )

    return run


def torch_network(folder: Path, threads: int, last_layer: bool) -> Network:
    """Load a model to run with PyTorch, on the GPU if there is one.

    It gives the last layer, or else the mean of the upper half of the layers, where a plain
    language model knows most about words.
    """
    if not has_torch():
        raise EncoderError(
            "The encoder needs PyTorch here. Install labelthrift with the extra `torch`: "
            '`pip install ".[torch]"`. Or choose an --encoder of the BERT family.'
        )
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(threads)
    device = "cuda" if has_gpu() else "cpu"
    model = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
    )
    model.to(device).eval()

    def run(ids: IntArray) -> Floats:
        with torch.inference_mode():
            layers = model(
                torch.tensor(ids, device=device), output_hidden_states=True
            ).hidden_states
            used = layers[-1:] if last_layer else layers[(len(layers) + 1) // 2 :]
            return np.asarray(torch.stack(used).mean(0).cpu().numpy())

    return run
