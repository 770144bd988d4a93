"""Files from the Hugging Face hub. A missing file is told apart from a hub that fails."""

from http import HTTPStatus
from pathlib import Path

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.hashing import fingerprint

# Some mirrors answer 403 for a file that they do not have.
NOT_THERE = (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN)


class EncoderError(LabelthriftError):
    pass


class NoSuchModelError(EncoderError):
    """The name is wrong, which no later try will change."""


def download(name: str, file: str, revision: str | None) -> Path:
    """Fetch a file that the model must have, or take it from the cache.

    Without a revision, the latest is fetched.
    """
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:  # the hub's, its HTTP client's and the disk's have no common base
        raise _failure(name, error) from None


def find(name: str, file: str, revision: str) -> Path | None:
    """Find a file in a model's folder, or fetch it. None if the model lacks it.

    That the hub lacks it is remembered for use offline.
    """
    from huggingface_hub import constants, hf_hub_download

    if Path(name).is_absolute():
        return path if (path := Path(name, file)).is_file() else None
    marker = cache_folder(name, revision) / f"{fingerprint(file)}.missing"
    if marker.exists():
        return None
    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:
        if _status(error) == HTTPStatus.NOT_FOUND:
            marker.touch()
        if _status(error) in NOT_THERE or constants.HF_HUB_OFFLINE:
            return None
        raise _failure(name, error) from None


def cache_folder(name: str, revision: str) -> Path:
    """Where this machine keeps what it has made of an encoder. It is under HF_HOME."""
    from huggingface_hub import cached_assets_path

    try:
        return cached_assets_path("labelthrift", Path(name).name, revision)
    except OSError as error:
        raise _failure(name, error) from None


def _status(error: BaseException) -> int | None:
    """The HTTP status behind an error, if there is one.

    The client reports most answers as a file that is not in its cache, with the cause inside.
    """
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    return getattr(response, "status_code", None)


def _failure(name: str, error: Exception) -> EncoderError:
    """Explain why a file could not be fetched, and what to do about it."""
    status = _status(error)
    kind = EncoderError
    cause = type(error.__cause__ or error).__name__
    problem = f"it cannot be reached ({cause}). Check the network and HF_ENDPOINT"
    if status in (*NOT_THERE, HTTPStatus.UNAUTHORIZED):
        kind = NoSuchModelError
        problem = f"it answered {status}. Check the name, and HF_TOKEN for a private model"
    elif status:
        problem = f"it answered {status}. Try again later"
    elif isinstance(error, OSError) and error.errno:
        problem = f"its files cannot be kept ({error.strerror}). Check HF_HOME"
    elif isinstance(error, ValueError) and not isinstance(error, OSError):
        kind = NoSuchModelError
        problem = "that is neither a model's name nor a folder here. Check the name"
    return kind(
        f"The encoder {name} could not be fetched from the Hugging Face hub: {problem}, or give "
        "--encoder a folder, or none."
    )
