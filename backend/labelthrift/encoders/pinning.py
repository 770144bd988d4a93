"""Decide once how an encoder is run, so that a project's vectors never change."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from labelthrift.encoders import hub, runtimes
from labelthrift.encoders.files import (
    CONFIG,
    LOWER_CASE,
    ONNX_WEIGHTS,
    SAFETENSORS,
    SENTENCE_MODULES,
    hash_of,
    running,
)
from labelthrift.encoders.hub import EncoderError
from labelthrift.features.recipe import EncoderId

# The architectures that `bert_graph` builds.
BERT_FAMILY = ("bert", "camembert", "distilbert", "roberta", "xlm-roberta")
TOKENIZER = "tokenizer.json"
VOCABULARY = "vocab.txt"
TOKENIZER_SETTINGS = "tokenizer_config.json"
# A plain language model's last third of layers only serves its training task, and is left out
# unless that would leave fewer than this many.
FEWEST_LAYERS = 6
# The E5 models ask for this prefix in their model cards, and in no file.
E5_NAME = re.compile(r"(^|/)(multilingual-)?e5-(small|base|large)(-v2)?$")
E5_PREFIX = "query: "


# It gives the path of one of the encoder's files, or None if the encoder lacks that file.
Find = Callable[[str], Path | None]


def pin(name: str) -> EncoderId:
    """Fix an encoder's present revision, and the form in which this install runs it best.

    `name` is a model on the hub, or the absolute path of a folder.
    """
    is_folder = Path(name).is_absolute()
    # The hub's cache names a file's folder after its revision. A folder's is a hash, made below.
    revision = "" if is_folder else hub.download(name, CONFIG, revision=None).parent.name
    find = partial(hub.find, name, revision=revision)
    if not find(CONFIG):
        raise EncoderError(
            f"The folder {name} has no {CONFIG}. Give --encoder a model's folder, on every machine."
        )
    with running(name):
        trained_window = _settings(find("sentence_bert_config.json")).get("max_seq_length")
        prompting = _settings(find("config_sentence_transformers.json"))
        prompt = (prompting.get("prompts") or {}).get(prompting.get("default_prompt_name"))
        encoder = EncoderId(
            name,
            revision,
            SAFETENSORS,
            tokenizer=_tokenizer_files(name, find),
            window=min(EncoderId.window, trained_window or EncoderId.window),
            prefix=prompt or (E5_PREFIX if E5_NAME.search(name) else ""),
        )
        encoder = _with_weights(encoder, find)
    return replace(encoder, revision=hash_of(encoder)) if is_folder else encoder


def _settings(path: Path | None) -> Any:
    """Read a JSON file of settings. A file that the encoder lacks has none."""
    return json.loads(path.read_bytes()) if path else {}


def _tokenizer_files(name: str, find: Find) -> tuple[str, ...]:
    """The files of its tokeniser. The settings are among them only if they speak of case."""
    if find(TOKENIZER):
        return (TOKENIZER,)
    if not find(VOCABULARY):
        raise EncoderError(
            f"The encoder {name} has neither {TOKENIZER} nor {VOCABULARY}. Save it with "
            "Transformers, and give --encoder that folder."
        )
    if LOWER_CASE in _settings(find(TOKENIZER_SETTINGS)):
        return VOCABULARY, TOKENIZER_SETTINGS
    return (VOCABULARY,)


def _with_weights(encoder: EncoderId, find: Find) -> EncoderId:
    """Choose the first kind of weights that fits, in the order of docs/encoders.md."""
    config = _settings(find(CONFIG))
    is_for_sentences = find(SENTENCE_MODULES) is not None
    # The encoder names the safetensors so far, which PyTorch runs as they are.
    if runtimes.has_gpu() and find(SAFETENSORS):
        return encoder
    if _is_of_bert_family(config) and find(SAFETENSORS):
        return replace(encoder, layers=_layers(config, is_for_sentences))
    for file in ONNX_WEIGHTS:
        if path := find(file):
            from labelthrift.encoders.onnx_files import run_from

            return run_from(file, path, encoder, config)
    if not find(SAFETENSORS):
        raise EncoderError(
            f"The encoder {encoder.name} has no {SAFETENSORS} or {ONNX_WEIGHTS[0]}, and pickled "
            "weights are never loaded. Save it with Transformers, and give --encoder that folder."
        )
    return encoder


def _is_of_bert_family(config: Mapping[str, Any]) -> bool:
    """Whether the model has exactly the layers that `bert_graph` can build."""
    return (
        config.get("model_type") in BERT_FAMILY
        and config.get("hidden_act", config.get("activation", "gelu")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("auto_map")  # such a model has code of its own, and other layers
    )


def _layers(config: Mapping[str, Any], is_for_sentences: bool) -> tuple[int, int]:
    """The first and the last of the layers whose mean is used.

    A model of sentences was trained for its last layer, and others know most in the middle.
    """
    count = config.get("num_hidden_layers") or config["n_layers"]
    if is_for_sentences:
        return count, count
    last = max(count * 2 // 3, min(count, FEWEST_LAYERS))
    return max(last // 2, 1), last
