"""Decide once how an encoder is run, so that a project's vectors never change."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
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


@dataclass(frozen=True)
class _Source:
    name: str
    revision: str  # empty for a folder

    def find(self, file: str) -> Path | None:
        if self.revision:
            return hub.find(self.name, file, self.revision)
        return path if (path := Path(self.name, file)).is_file() else None

    def settings(self, file: str) -> Mapping[str, Any]:
        return json.loads(path.read_bytes()) if (path := self.find(file)) else {}


def pin(name: str) -> EncoderId:
    """The encoder as it is now, in the form that this install runs best."""
    is_folder = Path(name).is_absolute()
    source = _Source(name, "" if is_folder else hub.download(name, CONFIG, None).parent.name)
    if not source.find(CONFIG):
        raise EncoderError(
            f"The folder {name} has no {CONFIG}. Give --encoder a model's folder, on every machine."
        )
    with running(name):
        tokenizer = _tokenizer_files(source)
        own_window = source.settings("sentence_bert_config.json").get("max_seq_length")
        encoder = replace(_weights_of(source), tokenizer=tokenizer, prefix=_prefix_of(source))
        encoder = replace(encoder, window=min(encoder.window, own_window or encoder.window))
    return replace(encoder, revision=hash_of(encoder)) if is_folder else encoder


def _tokenizer_files(source: _Source) -> tuple[str, ...]:
    """The files of its tokeniser. The settings are among them only if they speak of case."""
    if source.find(TOKENIZER):
        return (TOKENIZER,)
    if not source.find(VOCABULARY):
        raise EncoderError(
            f"The encoder {source.name} has neither {TOKENIZER} nor {VOCABULARY}. Save it with "
            "Transformers, and give --encoder that folder."
        )
    if LOWER_CASE in source.settings(TOKENIZER_SETTINGS):
        return VOCABULARY, TOKENIZER_SETTINGS
    return (VOCABULARY,)


def _weights_of(source: _Source) -> EncoderId:
    name = source.name
    config = source.settings(CONFIG)
    from_safetensors = EncoderId(name, source.revision, SAFETENSORS)
    is_for_sentences = source.find(SENTENCE_MODULES) is not None
    if runtimes.has_gpu() and source.find(SAFETENSORS):
        return from_safetensors
    if _is_of_bert_family(config) and source.find(SAFETENSORS):
        return replace(from_safetensors, layers=_layers(config, is_for_sentences))
    for file in ONNX_WEIGHTS:
        if path := source.find(file):
            return _with_output(source, file, path, config)
    if not source.find(SAFETENSORS):
        raise EncoderError(
            f"The encoder {name} has no {SAFETENSORS} or {ONNX_WEIGHTS[0]}, and pickled weights "
            "are never loaded. Save it with Transformers, and give --encoder that folder."
        )
    return from_safetensors


def _is_of_bert_family(config: Mapping[str, Any]) -> bool:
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


def _with_output(source: _Source, file: str, path: Path, config: Mapping[str, Any]) -> EncoderId:
    """Find the output of an ONNX file that has the tokens' vectors.

    A file may also end in a task's head, whose scores must not be taken for vectors.
    """
    from labelthrift.encoders.onnx_files import described

    outputs, data = described(path)
    external = tuple(str(PurePosixPath(file).parent / name) for name in sorted(data))
    if lacking := [name for name in external if not source.find(name)]:
        raise ValueError(f"it lacks the file {lacking[0]}")
    width = next(
        config[key] for key in ("hidden_size", "dim", "d_model", "n_embd") if key in config
    )
    for output in outputs:
        if runtimes.token_shape(runtimes.onnx_network(path, config, output, 1)) == (width,):
            return EncoderId(
                source.name, source.revision, file, None, output, external_data=external
            )
    raise ValueError(f"no output of {file} has {width} numbers for each token")


def _prefix_of(source: _Source) -> str:
    settings = source.settings("config_sentence_transformers.json")
    own = (settings.get("prompts") or {}).get(settings.get("default_prompt_name"))
    return str(own or (E5_PREFIX if E5_NAME.search(source.name) else ""))
