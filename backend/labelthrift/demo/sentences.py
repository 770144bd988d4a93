"""Clinical-style sentences from templates. They describe no real patient, and are not advice."""

import random
import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files

from labelthrift.corpus.values import Span

LABELS = ("problem", "test", "treatment")
CLAUSES_PER_SENTENCE = (1, 1, 1, 1, 2, 2, 3)


@dataclass(frozen=True)
class Sentence:
    text: str
    spans: tuple[Span, ...]


def generate(count: int, seed: int = 0) -> list[Sentence]:
    """Distinct sentences, each with the spans that its template implies."""
    phrases = tomllib.loads(files("labelthrift.demo").joinpath("phrases.toml").read_text())
    chance = random.Random(seed)
    sentences: dict[str, Sentence] = {}
    while len(sentences) < count:
        slots = phrases["general"] | chance.choice(phrases["specialty"])
        first, *others = chance.sample(slots["clause"], chance.choice(CLAUSES_PER_SENTENCE))
        template = first + "".join(chance.choice(slots["joint"]) + other for other in others)
        sentence = _fill(template + ".", slots, chance)
        sentences[sentence.text] = sentence
    return list(sentences.values())


def _fill(template: str, slots: dict[str, list[str]], chance: random.Random) -> Sentence:
    text, spans = "", []
    unused = {name: chance.sample(values, len(values)) for name, values in slots.items()}
    for place, piece in enumerate(re.split(r"\{(\w+)\}", template)):
        if place % 2 == 0:
            text += piece
            continue
        value = str(chance.randint(2, 14)) if piece == "number" else unused[piece].pop()
        label = "treatment" if piece in ("drug", "procedure") else piece
        if label in LABELS:
            spans.append(Span(len(text), len(text) + len(value), label))
        text += value
    return Sentence(text[0].upper() + text[1:], tuple(spans))
