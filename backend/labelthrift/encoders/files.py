"""The files that an encoder is run from. None of them is code or a pickle."""

import hashlib
import json
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from labelthrift.core.hashing import fingerprint
from labelthrift.encoders import hub
from labelthrift.encoders.hub import EncoderError
from labelthrift.features.recipe import EncoderId

CONFIG = "config.json"
SAFETENSORS = "model.safetensors"
BUILT_GRAPH = "model.onnx"
ONNX_WEIGHTS = ("onnx/model.onnx", BUILT_GRAPH)
# Marks a model of Sentence Transformers, which was trained for the mean of its last layer.
SENTENCE_MODULES = "modules.json"
LOWER_CASE = "do_lower_case"  # a setting in tokenizer_config.json


def is_cased(vocabulary: Iterable[str]) -> bool:
    """Whether a vocabulary has words with capitals. Marks such as [CLS] are no words."""
    return any(word.isalpha() and word != word.lower() for word in vocabulary)


def runnable_weights(encoder: EncoderId) -> str:
    """The name of the file that is run: our own graph if one is built, or else the model's."""
    return BUILT_GRAPH if encoder.layers else encoder.weights


def folder_of(encoder: EncoderId) -> Path:
    """Where this machine has the encoder ready to run. It is downloaded and built once."""
    if Path(encoder.name).is_absolute() and not _is_unchanged(encoder):
        raise EncoderError(
            f"The folder {encoder.name} no longer holds the encoder that was chosen. Put it back, "
            "or set --encoder to none and then to the folder again."
        )
    # Only an encoder with chosen layers gets a graph of our own. Others run from their files.
    if encoder.layers is None:
        return _original_folder(encoder)
    from labelthrift.encoders.bert_graph import build

    first, last = encoder.layers
    built = hub.cache_folder(encoder.name, encoder.revision) / f"layers-{first}-{last}"
    if not (built / BUILT_GRAPH).exists():
        source = _original_folder(encoder)
        with running(encoder.name), FileLock(built.with_suffix(".lock")):
            if not (built / BUILT_GRAPH).exists():  # another worker may have built it meanwhile
                _copy(source, built, CONFIG, *encoder.tokenizer)
                config = json.loads((source / CONFIG).read_bytes())
                partial = built / "partial"
                build(source / encoder.weights, config, encoder.layers, partial)
                partial.replace(built / BUILT_GRAPH)
    return built


def copy_encoder(encoder: EncoderId, target: Path) -> None:
    """Copy the files that are needed to run the encoder into this folder."""
    source = folder_of(encoder)
    _copy(source, target, *_files(replace(encoder, weights=runnable_weights(encoder))))
    if (source / SENTENCE_MODULES).exists():
        _copy(source, target, SENTENCE_MODULES)


def hash_of(encoder: EncoderId) -> str:
    """A hash of the files in the encoder's folder."""
    digests = []
    for name in _files(encoder):
        with Path(encoder.name, name).open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return fingerprint(*digests)


@contextmanager
def running(name: object) -> Iterator[None]:
    """Explains any failure, since each library has errors of its own with no common base."""
    try:
        yield
    except EncoderError:
        raise
    except Exception as error:
        cause = textwrap.shorten(str(error) or type(error).__name__, 200)
        advice = "Choose an --encoder that gives a vector for each token, such as a BERT."
        if isinstance(error, OSError) and error.errno:
            advice = "Check its files, and that the disk of HF_HOME has room."
        raise EncoderError(f"The encoder {name} cannot be run ({cause}). {advice}") from None


def _files(encoder: EncoderId) -> tuple[str, ...]:
    return CONFIG, *encoder.tokenizer, encoder.weights, *encoder.external_data


def _is_unchanged(encoder: EncoderId) -> bool:
    """Whether the encoder's folder still holds the files that it had when it was pinned."""
    with suppress(OSError):
        return hash_of(encoder) == encoder.revision
    return False


def _original_folder(encoder: EncoderId) -> Path:
    """Find the folder of the encoder's original files, and download them if need be.

    An encoder's name is either the absolute path of that folder, or a model on the hub.
    """
    if Path(encoder.name).is_absolute():
        return Path(encoder.name)
    # The hub's cache puts all of them into one folder, with the config at its top.
    config, *_ = [hub.download(encoder.name, file, encoder.revision) for file in _files(encoder)]
    if runnable_weights(encoder) == SAFETENSORS:
        # Fetch this too if the model has it: its presence decides which layers PyTorch reads.
        hub.find(encoder.name, SENTENCE_MODULES, encoder.revision)
    return config.parent


def _copy(source: Path, target: Path, *names: str) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
