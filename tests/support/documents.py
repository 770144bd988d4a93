"""Documents that are made of the demo's generated sentences."""

from dataclasses import replace

from labelthrift.core.values import Span
from labelthrift.demo.sentences import generate


def joined(sentences, gap=" "):
    spans = []
    start = 0
    for sentence in sentences:
        spans += [Span(span.start + start, span.end + start, span.label) for span in sentence.spans]
        start += len(sentence.text) + len(gap)
    text = gap.join(sentence.text for sentence in sentences)
    return replace(sentences[0], text=text, spans=tuple(spans), links=())


def documents(count, sentences_each=12, seed=0):
    sentences = generate(count * sentences_each, seed=seed)
    return [joined(sentences[first::count]) for first in range(count)]
