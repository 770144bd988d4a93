"""What the option `encoder` stands for."""

from labelthrift.core.language import ENGLISH
from labelthrift.core.questions import TaskType
from labelthrift.core.selections import AUTO
from labelthrift.encoders.encoder import load_encoder
from labelthrift.encoders.pinning import pin
from labelthrift.features.recipe import EncoderId

# Cased encoders of single words find names best, and those that were trained on whole sentences
# classify best. benchmarks/README.md has the comparison.
ENGLISH_WORDS = "FacebookAI/roberta-base"
ENGLISH_SENTENCES = "sentence-transformers/all-MiniLM-L6-v2"
ANY_WORDS = "google-bert/bert-base-multilingual-cased"
ANY_SENTENCES = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LICENCES = {ENGLISH_WORDS: "mit"} | dict.fromkeys(
    (ENGLISH_SENTENCES, ANY_WORDS, ANY_SENTENCES), "apache-2.0"
)


def choose_encoder(option: str, language: str, job: TaskType) -> EncoderId:
    """Pin the encoder that the option stands for, downloading and building it if need be."""
    encoder = pin(default_encoder(language, job) if option == AUTO else option)
    # Loading it proves that it runs, before anybody relies on it.
    load_encoder(encoder)
    return encoder


def default_encoder(language: str, job: TaskType) -> str:
    """The encoder that `auto` stands for: one of words for spans, and else one of sentences."""
    if job is TaskType.SPANS:
        return ENGLISH_WORDS if language == ENGLISH else ANY_WORDS
    return ENGLISH_SENTENCES if language == ENGLISH else ANY_SENTENCES


def default_base(language: str) -> str:
    """The model that `train` fine-tunes. The encoders of words would take five times as long."""
    return default_encoder(language, TaskType.CHOICES)
