"""What the option `encoder` stands for on this machine."""

from contextlib import suppress

from labelthrift.core.questions import TaskType
from labelthrift.core.selections import AUTO
from labelthrift.encoders.encoder import load_encoder
from labelthrift.encoders.files import EncoderError, has_torch, pin
from labelthrift.engine.features.recipe import EncoderId

# For each use, the best first. All are under the Apache 2.0 or the MIT licence. Cased encoders of
# single words find names best, and those that were trained on whole sentences classify best.
_ENGLISH_SENTENCES = ("Xenova/all-MiniLM-L6-v2",)
_ANY_SENTENCES = ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",)
_ENGLISH_WORDS_WITH_TORCH = ("FacebookAI/roberta-base",)
_ANY_WORDS_WITH_TORCH = ("distilbert/distilbert-base-multilingual-cased",)


def choose_encoder(option: str, language: str, job: TaskType) -> EncoderId:
    """Downloads it if need be. With `auto`, the first of the candidates that can be had and run."""
    names = candidates(language, job) if option == AUTO else (option,)
    for name in names[:-1]:
        with suppress(EncoderError):
            return _tried(name)
    return _tried(names[-1])


def candidates(language: str, job: TaskType) -> tuple[str, ...]:
    sentences = _ENGLISH_SENTENCES if language == "en" else _ANY_SENTENCES
    if job is TaskType.SPANS and has_torch():
        return (
            _ENGLISH_WORDS_WITH_TORCH if language == "en" else _ANY_WORDS_WITH_TORCH
        ) + sentences
    return sentences


def _tried(name: str) -> EncoderId:
    load_encoder(encoder := pin(name))
    return encoder
