"""The English span encoder beside the same layers on PyTorch, on one core. It needs PyTorch."""

import time
from dataclasses import replace
from functools import partial
from unittest.mock import patch

from benchmarks.corpora import Corpora
from benchmarks.defaults import datasets
from benchmarks.tables import markdown
from labelthrift.encoders.choice import ENGLISH_WORDS
from labelthrift.encoders.encoder import Encoder, load_encoder
from labelthrift.encoders.pinning import pin
from labelthrift.features.recipe import EncoderId

CORPORA = ("wikigold", "bc5cdr")
SENTENCES = 500


def measure(corpora: Corpora) -> str:
    chosen = pin(ENGLISH_WORDS)
    encoders = load_encoder(chosen), _on_pytorch(chosen)
    rows = []
    for name in CORPORA:
        texts = [*datasets(corpora, name)[0].texts.values()][:SENTENCES]
        ours, theirs = (_words_per_second(encoder, texts) for encoder in encoders)
        rows.append((name, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.1f}"))
    return markdown(("Words a CPU second", "Plain install", "PyTorch", "Times as fast"), rows)


def _on_pytorch(chosen: EncoderId) -> Encoder:
    """Load as many layers as our own graph has, to be run in the same batches."""
    from transformers import AutoModel

    _, last_layer = chosen.layers
    load_lower_layers = partial(AutoModel.from_pretrained, num_hidden_layers=last_layer)
    with (
        patch.object(AutoModel, "from_pretrained", load_lower_layers),
        # The encoder gives PyTorch batches only where it believes that there is a GPU.
        patch("labelthrift.encoders.encoder.has_gpu", return_value=True),
    ):
        return load_encoder(replace(chosen, layers=None))


def _words_per_second(encoder: Encoder, texts: list[str]) -> float:
    encoder.of_texts(texts[:2])
    started = time.process_time()
    encoder.of_texts(texts)
    return sum(len(text.split()) for text in texts) / (time.process_time() - started)
