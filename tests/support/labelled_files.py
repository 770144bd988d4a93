"""Generated sentences, saved in the formats that `simulate` and `cost` read."""

import json

from tests.support.studio_api import region


def write_jsonl(path, sentences, choices=False):
    def record(place, sentence):
        if choices:
            return {"text": sentence.text, "labels": [sentence.specialty]}
        entities = [
            {"id": span.start, "start": span.start, "end": span.end, "label": span.label}
            for span in sentence.spans
        ]
        links = [{"from": one.start, "to": other.start} for one, other in sentence.links]
        return {"text": sentence.text, "doc": place // 4, "entities": entities, "relations": links}

    path.write_text("".join(json.dumps(record(*each)) + "\n" for each in enumerate(sentences)))
    return path


def true_seconds(sentence):
    return 2 + 0.5 * len(sentence.text.split()) + 4 * len(sentence.spans)


def exported(sentence, seconds=None, annotator=1, **fields):
    """Without `seconds` the task has no annotation."""
    result = [region(sentence.text, each.start, each.end, each.label) for each in sentence.spans]
    annotation = {"completed_by": annotator, "lead_time": seconds, "result": result, **fields}
    return {"data": {"text": sentence.text}, "annotations": [annotation] if seconds else []}


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path
