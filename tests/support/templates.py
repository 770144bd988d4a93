"""The stock templates of the installed Label Studio that show only text, and tasks for them."""

import re
from xml.etree.ElementTree import fromstring

from tests.support.stock import notes

MEDIA = {"Image", "Audio", "Video", "TimeSeries", "Pdf"}


def text_templates(studio):
    """Their configs by title. Those of the Enterprise edition cannot be opened here."""
    return {
        each["title"]: each["config"]
        for each in studio.call("GET", "/api/templates/")["templates"]
        if each["type"] == "community" and not MEDIA & set(re.findall(r"<(\w+)", each["config"]))
    }


def tasks_for(config, count):
    return [_data(fromstring(config), note.text) for note in notes(count)]


def result_for(config, text):
    """An answer to each tag that offers one, in the shape that the editor saves."""
    result = []
    for tag in fromstring(config).iter():
        kind, word = tag.tag.lower(), text.split()[1]
        offered = [each.get("value") for each in tag.findall("Label") + tag.findall("Choice")]
        chosen = offered[len(text) % len(offered) :][:1] if offered else []
        start, end = text.index(word), text.index(word) + len(word)
        node = {"hypertextlabels": "/p[1]/text()[1]", "paragraphlabels": "0"}.get(kind)
        place = {"start": node, "end": node, "startOffset": start, "endOffset": end}
        value = {
            "labels": {"start": start, "end": end, "text": word, kind: chosen},
            "hypertextlabels": place | {"text": word, kind: chosen},
            "paragraphlabels": place | {"text": word, kind: chosen},
            "choices": chosen and {kind: chosen},
            "taxonomy": {kind: [chosen]},
            "rating": {kind: 1 + len(text) % 2},
            "pairwise": {"selected": ("left", "right")[len(text) % 2]},
            "textarea": {"text": [word]},
        }.get(kind)
        if value:
            names = {"from_name": tag.get("name"), "to_name": tag.get("toName", "").split(",")[0]}
            result.append(names | {"type": kind, "value": value})
    return result


def _data(root, text):
    data = {}
    for tag in root.iter():
        if (value := tag.get("value", "")).startswith("$"):
            turn = {tag.get("nameKey", "author"): "A", tag.get("textKey", "text"): text}
            data[value[1:]] = {
                "HyperText": f"<p>{text}</p>",
                "Paragraphs": [turn],
                "Table": {"note": text},
                "List": [{"id": "1", "title": text}],
                "Choices": [{"value": "one"}, {"value": "two"}],
            }.get(tag.tag, text)
    return data
