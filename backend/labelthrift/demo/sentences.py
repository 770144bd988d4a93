"""Clinical-style sentences from templates. They describe no real patient, and are not advice."""

import random
import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from itertools import combinations

from labelthrift.core.values import Span

LABELS = ("problem", "test", "treatment")
CLAUSES_PER_SENTENCE = (1, 1, 1, 1, 2, 2, 3)
VAGUE_SHARE = 0.75


@dataclass(frozen=True)
class Sentence:
    """A generated sentence, with the labels that its template implies."""

    text: str
    spans: tuple[Span, ...]
    specialty: str = ""
    links: tuple[tuple[Span, Span], ...] = ()  # a problem, and a test or treatment in its clause


def generate(count: int, seed: int = 0, hard: bool = False) -> list[Sentence]:
    """Distinct sentences, each with the spans that its template implies.

    In `hard` ones, most clauses do not give away whether they name an entity, or of which kind.
    """
    phrases = tomllib.loads(files("labelthrift.demo").joinpath("phrases.toml").read_text())
    chance = random.Random(seed)
    sentences: dict[str, Sentence] = {}
    while len(sentences) < count:
        slots = phrases["general"] | chance.choice(phrases["specialty"])
        clauses = chance.sample(slots["clause"], chance.choice(CLAUSES_PER_SENTENCE))
        if hard:
            clauses = [_vague(clause, phrases["vague"], chance) for clause in clauses]
        clauses[1:] = [chance.choice(slots["joint"]) + clause for clause in clauses[1:]]
        sentence = _fill(clauses, slots, chance)
        sentences[sentence.text] = sentence
    return list(sentences.values())


def _vague(clause: str, vague: dict[str, list[str]], chance: random.Random) -> str:
    """Swap most clauses for one whose words do not tell what fills its slot."""
    if chance.random() >= VAGUE_SHARE:
        return clause
    kinds = ["{problem}", "{test}", "{drug}", "{procedure}", *chance.sample(vague["matter"], 4)]
    return chance.choice(vague["clause"]).replace("{}", chance.choice(kinds))


def _fill(clauses: list[str], slots: dict[str, list[str]], chance: random.Random) -> Sentence:
    """Fill the clauses' slots with phrases, and record the spans and links that result."""
    (specialty,) = slots.pop("name")
    unused = {name: chance.sample(values, len(values)) for name, values in slots.items()}
    text = ""
    spans: list[Span] = []
    links: list[tuple[Span, Span]] = []
    for clause in clauses:
        first_of_clause = len(spans)
        # The split gives plain text and the names of slots in turn.
        for place, piece in enumerate(re.split(r"\{(\w+)\}", clause)):
            if place % 2 == 0:
                text += piece
                continue
            value = str(chance.randint(2, 14)) if piece == "number" else unused[piece].pop()
            label = "treatment" if piece in ("drug", "procedure") else piece
            if label in LABELS:
                spans.append(Span(len(text), len(text) + len(value), label))
            text += value
        links += (
            (one, other)
            for one, other in combinations(spans[first_of_clause:], 2)
            if (one.label == "problem") != (other.label == "problem")
        )
    return Sentence(f"{text[0].upper()}{text[1:]}.", tuple(spans), specialty, tuple(links))
