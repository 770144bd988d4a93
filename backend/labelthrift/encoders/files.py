"""An encoder's files, from the Hugging Face hub or a folder. None of them is code or a pickle."""

import hashlib
import shutil
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.hashing import fingerprint
from labelthrift.engine.features.recipe import EncoderId

CONFIG, TOKENIZER = "config.json", "tokenizer.json"
# Marks a model of Sentence Transformers, which was trained for the mean of its last layer.
SENTENCE_MODULES = "modules.json"
ONNX_WEIGHTS, TORCH_WEIGHTS = ("onnx/model.onnx", "model.onnx"), "model.safetensors"
TORCH_ADVICE = 'Install labelthrift with the extra `torch`: `pip install ".[torch]"`.'


class EncoderError(LabelthriftError):
    pass


def pin(name: str) -> EncoderId:
    """The encoder as it is now, with the weights that this install runs best."""
    is_folder = Path(name).is_absolute()
    revision = "" if is_folder else _download(name, CONFIG, None).parent.name
    preferred = [TORCH_WEIGHTS] if has_torch() and _has_gpu() else []
    usable = [*preferred, *ONNX_WEIGHTS, *[TORCH_WEIGHTS] * has_torch()]
    weights = next((each for each in usable if _find(name, revision, each)), None)
    if is_folder and not Path(name, CONFIG).is_file():
        raise EncoderError(
            f"The folder {name} has no {CONFIG}. Give --encoder a model's folder, on every machine."
        )
    if not (weights and _find(name, revision, TOKENIZER)):
        advice = "Choose another --encoder." if weights or has_torch() else TORCH_ADVICE
        lacking = TOKENIZER if weights else " or ".join(usable)
        raise EncoderError(f"The encoder {name} has no {lacking} that could be fetched. {advice}")
    _find(name, revision, SENTENCE_MODULES)
    return EncoderId(name, revision or _hash_of(Path(name), weights), weights)


def folder_of(encoder: EncoderId) -> Path:
    """Where exactly this encoder is on this machine. It is downloaded once."""
    if not Path(encoder.name).is_absolute():
        paths = [_download(encoder.name, it, encoder.revision) for it in _needed(encoder.weights)]
        if encoder.weights == TORCH_WEIGHTS:
            _find(encoder.name, encoder.revision, SENTENCE_MODULES)
        return paths[0].parent
    with suppress(OSError):
        if _hash_of(Path(encoder.name), encoder.weights) == encoder.revision:
            return Path(encoder.name)
    raise EncoderError(
        f"The folder {encoder.name} no longer holds the encoder that was chosen. Put it back, or "
        "set --encoder to none and then to the folder again."
    )


def copy_encoder(encoder: EncoderId, target: Path) -> None:
    source = folder_of(encoder)
    for name in (*_needed(encoder.weights), SENTENCE_MODULES):
        if (source / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, target / name)


def _needed(weights: str) -> tuple[str, ...]:
    return CONFIG, TOKENIZER, weights


def _download(name: str, file: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # the hub's, its HTTP client's and the disk's have no common base
        raise _unreachable(name, error) from None


def _find(name: str, revision: str, file: str) -> bool:
    try:
        return (_download(name, file, revision) if revision else Path(name, file)).is_file()
    except (OSError, EncoderError):
        return False


def _hash_of(folder: Path, weights: str) -> str:
    digests = []
    for name in _needed(weights):
        with (folder / name).open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return fingerprint(*digests)


def has_torch() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def _has_gpu() -> bool:
    import torch

    return bool(torch.cuda.is_available())


def _unreachable(name: str, error: Exception) -> EncoderError:
    status = getattr(getattr(error, "response", None), "status_code", None)
    cause = f"it answered {status}" if status else f"it cannot be reached ({type(error).__name__})"
    if isinstance(error, ValueError) and not isinstance(error, OSError):
        cause = "that is neither a model's name nor a folder here"
    return EncoderError(
        f"The encoder {name} could not be fetched from the Hugging Face hub: {cause}. Check the "
        "name and the network, or give --encoder a folder, or none."
    )
