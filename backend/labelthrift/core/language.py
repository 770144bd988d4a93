"""Which language a pool's texts are in, and which of spaCy's tokenisers serves for it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import TypeVar

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.tokens import Tokenizer

ENGLISH = "en"
ANY_LANGUAGE = "xx"
SAMPLED_TEXTS = 200
SAMPLED_LETTERS = 500
# A text counts only if the detector is this sure of it, which it never is of a word or a number.
LEAST_CONFIDENCE = 0.7
# A pool whose main language has less than this share of the letters is mixed.
LEAST_SHARE = 0.75
# spaCy can tokenise these only with a further package.
NEEDS_PACKAGE = {"ja": "sudachipy", "ko": "natto", "th": "pythainlp", "vi": "pyvi"}

Item = TypeVar("Item")


def sample_of(items: Sequence[Item]) -> Sequence[Item]:
    """Take an even sample, since a project is often imported one source after another."""
    return items[:: len(items) // SAMPLED_TEXTS + 1]


def detect_language(texts: Iterable[str]) -> str:
    """Find the main language of a sample of these texts.

    It is English if they tell nothing. It is `ANY_LANGUAGE` if they are mixed, or if spaCy cannot
    tokenise their language.
    """
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    detector = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    letters: Counter[str] = Counter()
    for whole in sample_of(list(texts)):
        text = whole[:SAMPLED_LETTERS]
        language, confidence = detector.classify(text)
        if confidence >= LEAST_CONFIDENCE and any(map(str.isalpha, text)):
            letters[language] += len(text.encode())
    if not letters:
        return ENGLISH
    main, count = letters.most_common(1)[0]
    if count >= LEAST_SHARE * letters.total():
        with suppress(LabelthriftError):
            check_language(main)
            return main
    return ANY_LANGUAGE


def check_language(language: str) -> None:
    """Raise an error with advice if spaCy cannot tokenise the language."""
    Tokenizer(tokenised_as(language)).preload()


def tokenised_as(language: str) -> str:
    """The language whose tokeniser is used: this one, unless its package is missing here."""
    package = NEEDS_PACKAGE.get(language)
    return ANY_LANGUAGE if package and not find_spec(package) else language


def has_word_splitter(language: str) -> bool:
    """Whether spaCy's tokeniser for it finds the words of a script without spaces."""
    return language in ("zh", "ja", "th")
