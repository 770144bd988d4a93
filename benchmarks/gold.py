"""Gold corpora, the simulated annotator who copies them, and how a model is scored."""

from dataclasses import dataclass
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np

from labelthrift.corpus import bio
from labelthrift.corpus.values import Span, Task
from labelthrift.learners.crf import Crf
from labelthrift.learners.index import TokenIndex


@dataclass(frozen=True)
class Sentence:
    text: str
    spans: tuple[Span, ...]


def read_conll(path: Path) -> list[Sentence]:
    """One "token<TAB>BIO tag" per line, and a blank line after each sentence."""
    lines = (line.split() for line in path.read_text(encoding="utf-8-sig").splitlines())
    blocks = [list(block) for filled, block in groupby(lines, key=bool) if filled]
    labels = sorted({row[-1][2:] for block in blocks for row in block if row[-1] != "O"})
    numbers = {"O": bio.OUTSIDE}
    for position, label in enumerate(labels):
        numbers |= {f"B-{label}": 2 * position + 1, f"I-{label}": 2 * position + 2}
    sentences = []
    for block in blocks:
        words = [row[0] for row in block]
        ends = np.array(list(accumulate(len(word) + 1 for word in words))) - 1
        starts = ends - [len(word) for word in words]
        spans = bio.decode(np.array([numbers[row[-1]] for row in block]), starts, ends, labels)
        sentences.append(Sentence(" ".join(words), tuple(spans)))
    return sentences


def labels_of(sentences: list[Sentence]) -> tuple[str, ...]:
    return tuple(sorted({span.label for sentence in sentences for span in sentence.spans}))


def as_tasks(sentences: list[Sentence]) -> list[Task]:
    return [Task(position, sentence.text) for position, sentence in enumerate(sentences)]


def simulated_seconds(sentence: Sentence, random: np.random.Generator) -> float:
    entity_words = sum(len(sentence.text[span.start : span.end].split()) for span in sentence.spans)
    words = len(sentence.text.split())
    typical = 1.5 + 0.35 * words + 3.5 * len(sentence.spans) + 0.3 * entity_words
    return typical * random.lognormal(sigma=0.4)


def f1(crf: Crf, index: TokenIndex, gold: list[Sentence]) -> float:
    """Exact match, micro-averaged."""
    predicted = crf.spans(index)
    right = sum(
        len(set(spans) & set(sentence.spans))
        for spans, sentence in zip(predicted, gold, strict=True)
    )
    return 2 * right / (sum(map(len, predicted)) + sum(len(each.spans) for each in gold))
