"""The English span encoder beside the same model on PyTorch, on one core. It needs PyTorch."""

import time
from dataclasses import replace

from benchmarks.corpora import Corpora
from benchmarks.defaults import datasets
from benchmarks.tables import markdown
from labelthrift.encoders.choice import ENGLISH_WORDS
from labelthrift.encoders.encoder import load_encoder
from labelthrift.encoders.pinning import pin
from labelthrift.features.recipe import EncoderId

CORPORA = ("wikigold", "bc5cdr")
SENTENCES = 150


def measure(corpora: Corpora) -> str:
    ours = pin(ENGLISH_WORDS)
    # Without layers, it runs as it did in the last release: all of them, on PyTorch.
    encoders = ours, replace(ours, layers=None)
    rows = []
    for name in CORPORA:
        texts = [*datasets(corpora, name)[0].texts.values()][:SENTENCES]
        new, old = (_words_per_second(each, texts) for each in encoders)
        rows.append((name, f"{new:.0f}", f"{old:.0f}", f"{new / old:.1f}"))
    return markdown(("Words a second", "Plain install", "PyTorch", "Times as fast"), rows)


def _words_per_second(chosen: EncoderId, texts: list[str]) -> float:
    encoder = load_encoder(chosen)
    encoder.of_texts(texts[:2])
    started = time.monotonic()
    encoder.of_texts(texts)
    return sum(len(each.split()) for each in texts) / (time.monotonic() - started)
