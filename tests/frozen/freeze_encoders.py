"""Save tiny encoders with random weights, and what Transformers makes of some ids.

Run it with the extra `torch`: python -m tests.frozen.freeze_encoders
"""

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForMaskedLM

from tests.support.frozen import FROZEN

SIZES = {"vocab_size": 40, "max_position_embeddings": 20}
LAYERS = {"hidden_size": 24, "num_attention_heads": 3, "num_hidden_layers": 3}


def freeze(model_type):
    inner = {"hidden_dim" if model_type == "distilbert" else "intermediate_size": 32}
    config = AutoConfig.for_model(model_type, **SIZES, **LAYERS, **inner)
    torch.manual_seed(0)
    model, folder = (
        AutoModelForMaskedLM.from_config(config).eval(),
        FROZEN / f"encoder-{model_type}",
    )
    ids = torch.randint(2, 40, (3, 11))
    with torch.no_grad():
        for name, weights in model.named_parameters():  # a new model's biases are all zero
            weights.normal_(float("norm.weight" in name.lower()), 0.3)
        layers = torch.stack(model(ids, output_hidden_states=True).hidden_states)
    model.save_pretrained(folder)
    np.savez(folder / "expected.npz", ids=ids.numpy(), layers=layers.numpy())


if __name__ == "__main__":
    for each in ("bert", "roberta", "xlm-roberta", "distilbert"):
        freeze(each)
