"""Run an encoder's network on token ids. The libraries are imported on use, as they are slow to."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from labelthrift.core.values import IntArray
from labelthrift.engine.features.vectors import Floats

# From a row of ids for each window to a vector for each id.
Network = Callable[[IntArray], Floats]


def onnx_network(weights: Path, threads: int) -> Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    wanted = [each.name for each in session.get_inputs()]

    def run(ids: IntArray) -> Floats:
        given = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        return np.asarray(session.run(None, {name: given[name] for name in wanted})[0], np.float32)

    return run


def torch_network(folder: Path, threads: int, last_layer: bool) -> Network:
    """A plain language model knows most about words in the upper half of its layers."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(threads)
    device = "cuda" if torch.cuda.is_available() else "cpu"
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
