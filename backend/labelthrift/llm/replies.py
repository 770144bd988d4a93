"""Check an LLM's reply. Only the project's labels and quotes from the text can come of it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

from more_itertools import map_reduce, repeat_last
from pydantic import ValidationError

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer, Extent
from labelthrift.llm.prompt import Prompt

# A letter or digit of a script that has spaces between its words.
SPACED = r"[^\W\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff]"
# It takes long to compile, so it is no part of each quote's pattern.
INSIDE_A_WORD = re.compile(f"(?<={SPACED})(?={SPACED})")


def answers_in(reply: str, prompt: Prompt, text: str, part: Extent) -> list[Answer] | None:
    """Read a reply about one part of a text. It is None, for unknown, if it cannot be trusted."""
    try:
        # A server that ignores the schema may put a preamble or a code fence around the object.
        given = prompt.reply.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
    except ValidationError:
        return None
    answers: list[Answer] = []
    for question, value in zip(prompt.questions, dict(given).values(), strict=True):
        if question.job is not TaskType.SPANS:
            labels = [value] if question.exclusive else value
            answers += (Answer((), label, question.name) for label in labels)
        elif spans := list(_spans(value, question, text, part)):
            answers += spans
        elif value:  # None of its quotes is in the text, which is no proof that it has no entities.
            return None
    return answers


def of_whole_text(answers: Sequence[Answer], questions: Sequence[Question]) -> list[Answer]:
    """Join the answers about a text's parts. Where one class must apply, the commonest does."""
    exclusive = {question.name for question in questions if question.exclusive}
    commonest = {answer.question: answer for answer, _ in reversed(Counter(answers).most_common())}
    return [
        answer
        for answer in answers
        if answer.question not in exclusive or answer == commonest[answer.question]
    ]


def _spans(
    mentions: Sequence[Any], question: Question, text: str, part: Extent
) -> Iterator[Answer]:
    """Find every place of each quote. Where two overlap, the longer wins.

    A quote that is listed several times gives its labels to its places in turn.
    """
    labels = map_reduce(mentions, lambda mention: mention.quote.strip(), attrgetter("label"))
    taken = set[int]()
    for quote in sorted(filter(None, labels), key=len, reverse=True):
        places = _places(quote, text, part) or _places(quote, text, part, re.IGNORECASE)
        free = [place for place in places if taken.isdisjoint(range(*place))]
        for place, label in zip(free, repeat_last(labels[quote]), strict=False):
            taken.update(range(*place))
            yield Answer((place,), label, question.name)


def _places(quote: str, text: str, part: Extent, flags: int = 0) -> list[Extent]:
    """Find where a quote stands as whole words, with any white space between them."""
    pattern = re.compile(r"\s+".join(map(re.escape, quote.split())), flags)
    places = (match.span() for match in pattern.finditer(text, *part))
    return [place for place in places if not any(INSIDE_A_WORD.match(text, end) for end in place)]
