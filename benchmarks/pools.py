"""Large pools, made from the public corpora."""

import random
from itertools import cycle, islice
from typing import NamedTuple

from benchmarks.corpora import Corpora
from labelthrift.core.values import Judgement, Span
from labelthrift.files.reader import read_dataset
from labelthrift.simulation.effort import standard_seconds

LABELS = ("Chemical", "Disease")
LANGUAGE = "xx"  # so that no tagger runs, which would only slow the first index


class Sentence(NamedTuple):
    text: str
    spans: tuple[Span, ...] = ()

    @property
    def seconds(self) -> float:
        return standard_seconds(self.text, Judgement(0, 0, 0, self.spans, None, 0))

    def annotation(self, task: int, annotator: int = 1) -> Judgement:
        return Judgement(task + 1, task, annotator, self.spans, self.seconds, task)


def sentences(corpora: Corpora, *files: str) -> list[Sentence]:
    datasets = (read_dataset(corpora.folder / "ner" / f"{file}.conll") for file in files)
    return [
        Sentence(dataset.texts[task], each.spans)
        for dataset in datasets
        for task, each in dataset.gold.items()
    ]


def labelled(corpora: Corpora, count: int) -> list[Sentence]:
    """bc5cdr's, shuffled, and repeated once they run out."""
    found = sentences(corpora, "bc5cdr/train", "bc5cdr/dev")
    random.Random(0).shuffle(found)
    return list(islice(cycle(found), count))


def mixed(corpora: Corpora, count: int) -> list[Sentence]:
    """Equal parts of four corpora, which have 20 labels among them."""
    chance, names = random.Random(0), ("bc5cdr", "jnlpba", "wikigold", "politics")
    parts = (chance.sample(sentences(corpora, f"{it}/train"), count // len(names)) for it in names)
    return [each for part in parts for each in part]


def pool(corpora: Corpora, count: int) -> list[Sentence]:
    """Real sentences as far as they go, and then the halves of two at random. None has spans."""
    files = "jnlpba/train", "jnlpba/test", "ncbi-disease/train", "bc5cdr/test"
    texts, chance = [each.text for each in sentences(corpora, *files)], random.Random(0)
    return list(map(Sentence, spliced(texts, count, chance)))


def spliced(texts: list[str], count: int, chance: random.Random) -> list[str]:
    found, words = chance.sample(texts, min(count, len(texts))), [each.split() for each in texts]
    while len(found) < count:
        first, second = chance.sample(words, 2)
        found.append(" ".join(first[: len(first) // 2] + second[len(second) // 2 :]))
    return found


def documents(parts: list[Sentence], size: int) -> list[Sentence]:
    return [_joined(parts[first : first + size]) for first in range(0, len(parts), size)]


def _joined(parts: list[Sentence]) -> Sentence:
    spans, shift = [], 0
    for part in parts:
        spans += [Span(it.start + shift, it.end + shift, it.label) for it in part.spans]
        shift += len(part.text) + 1
    return Sentence(" ".join(part.text for part in parts), tuple(spans))
