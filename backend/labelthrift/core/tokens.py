"""Text to sentences of tokens, with part-of-speech tags when a spaCy model is installed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points, version
from importlib.util import find_spec
from itertools import pairwise, tee
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from more_itertools import chunked

from labelthrift.core.cuts import UNSPACED_LETTER, Cuts
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import PART_BREAK

if TYPE_CHECKING:
    from spacy.language import Language

# A task this short is taken as one sentence, so that "b.i.d." cannot cut an entity in two.
LONGEST_UNSPLIT_TASK = 80
LONGEST_SENTENCE = 200
# spaCy is slow on a long run of punctuation, and some of its tokenisers refuse a long text. So
# it is given at most 50 words at once, and a word of over 200 characters in parts.
CHUNK = re.compile(r"\S{200}|(?:\S{1,199}(?:\s{1,20}|\Z)){1,50}|\s{1,200}")
# A flag, or a character with the modifiers and the joined characters that make one picture of it.
JOINED_EMOJI = re.compile(
    r"[\U0001f1e6-\U0001f1ff]{2}"
    r"|\S(?:[\ufe0e\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]|\u200d\S?)+"
)
TAGGING_PIPES = ("tok2vec", "tagger", "morphologizer")
# These are neither loaded nor copied into an exported model.
UNUSED_PIPES = ("parser", "ner", "lemmatizer", "senter")


class Token(NamedTuple):
    text: str
    start: int
    tag: str = ""


Sentence = list[Token]


@dataclass(frozen=True)
class Tokenizer:
    language: str = "en"
    tagger: str | None = None  # the folder of a spaCy model
    cuts: Cuts = field(default_factory=Cuts)

    def preload(self) -> None:
        """Load spaCy's pipelines now. It raises if spaCy cannot tokenise the language."""
        list(self.split([""]))

    def split(self, texts: Iterable[str]) -> Iterator[list[Sentence]]:
        """The sentences of each text. White space is never a token."""
        pipeline = _blank_pipeline(self.language)
        documents = (_sentences(pipeline, text, self.cuts) for text in texts)
        return _tagged(documents, _tagging_pipeline(self.tagger)) if self.tagger else documents


def installed_tagger(language: str) -> str | None:
    """The name of the smallest spaCy model that is installed for the language."""
    models = entry_points(group="spacy_models").names
    names = (
        f"{language}_core_{genre}_{size}"
        for size in ("sm", "md", "lg")
        for genre in ("web", "news")
    )
    return next((name for name in names if name in models), None)


def tagger_folder(name: str, wanted: str | None) -> Path:
    """Find the folder of an installed spaCy model, in the version `wanted` if one is given.

    Any other version is refused, because it would give other tags.
    """
    package = find_spec(name)
    if package is None or package.origin is None or wanted not in (None, version(name)):
        exact = f"{name}-{wanted} --direct" if wanted else name
        raise LabelthriftError(
            f"The model was trained with the spaCy model {name} {wanted or ''}, which is not "
            f"installed here. Run `python -m spacy download {exact}`."
        )
    return Path(package.origin).parent / f"{name}-{version(name)}"


# spaCy is imported on first use: it takes seconds, and a round without new tasks needs none of it.
@cache
def _blank_pipeline(language: str) -> "Language":
    """Load spaCy's rules for the language's words and sentences, which need no model."""
    import spacy

    try:
        pipeline = spacy.blank(language)
    except ImportError as error:
        raise LabelthriftError(
            f'spaCy cannot tokenise the language "{language}". Give --language a code such as '
            f'"en", "nl" or "zh", or "xx" for any language. spaCy says: {error}'
        ) from error
    pipeline.add_pipe("sentencizer")
    return pipeline


@cache
def _tagging_pipeline(model: str) -> "Language":
    """Load a spaCy model with only the pipes that part-of-speech tags need."""
    import spacy

    pipeline = spacy.load(model, exclude=UNUSED_PIPES)
    pipeline.select_pipes(enable=[name for name in TAGGING_PIPES if name in pipeline.pipe_names])
    return pipeline


def _sentences(pipeline: "Language", text: str, cuts: Cuts) -> list[Sentence]:
    """Split a text into sentences of tokens.

    No sentence runs from one field of the text into the next, and one that is too long is cut up.
    """
    sentences: list[Sentence] = []
    start = 0
    for part in text.split(PART_BREAK):
        words = _words(pipeline, part, start, cuts)
        for first, stop in _sentence_bounds(pipeline, words):
            tokens = [word for word in words[first:stop] if not word.text.isspace()]
            tokens = _in_pairs(tokens) if cuts.pairs and not part.isascii() else tokens
            sentences += chunked(tokens, LONGEST_SENTENCE)
        start += len(part) + len(PART_BREAK)
    return sentences


def _words(pipeline: "Language", text: str, start: int, cuts: Cuts) -> list[Token]:
    """Cut a text into tokens, including white space: by spaCy's rules, and then by `cuts`.

    The text is a part of a longer one, in which it begins at the offset `start`.
    """
    extents = [
        (first := chunk.start() + word.idx + offset, first + len(piece))
        for chunk in CHUNK.finditer(text)
        for word in pipeline.make_doc(chunk[0])
        for offset, piece in cuts.pieces_of(word.text)
    ]
    if cuts.whole_emoji and not text.isascii():
        # Move each cut inside an emoji to its end. The tokens that become empty are dropped below.
        emojis = (emoji.span() for emoji in JOINED_EMOJI.finditer(text))
        moved = {inside: end for first, end in emojis for inside in range(first + 1, end)}
        extents = [(moved.get(first, first), moved.get(end, end)) for first, end in extents]
    return [Token(text[first:end], start + first) for first, end in extents if first < end]


def _in_pairs(tokens: list[Token]) -> list[Token]:
    """Tag each letter of a script without spaces with itself and the token before it."""
    return [
        token._replace(tag=before.text + token.text)
        if UNSPACED_LETTER.fullmatch(token.text)
        else token
        for before, token in pairwise([Token("", 0), *tokens])
    ]


def _sentence_bounds(pipeline: "Language", words: list[Token]) -> list[tuple[int, int]]:
    """Find each sentence as a range of positions among the words."""
    from spacy.tokens import Doc

    if len(words) <= LONGEST_UNSPLIT_TASK:
        return [(0, len(words))]
    document = pipeline(Doc(pipeline.vocab, words=[word.text for word in words]))
    return [(sentence.start, sentence.end) for sentence in document.sents]


def _tagged(documents: Iterator[list[Sentence]], pipeline: "Language") -> Iterator[list[Sentence]]:
    """Give each token its part-of-speech tag."""
    from spacy.tokens import Doc

    # spaCy tags in batches, so it reads ahead of the document that is being yielded.
    documents, read_ahead = tee(documents)
    results = pipeline.pipe(
        Doc(pipeline.vocab, words=[token.text for token in sentence])
        for sentences in read_ahead
        for sentence in sentences
    )
    for sentences in documents:
        yield [
            [
                Token(token.text, token.start, word.tag_ or word.pos_)
                for token, word in zip(sentence, next(results), strict=True)
            ]
            for sentence in sentences
        ]
