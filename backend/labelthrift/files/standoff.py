"""brat's folders and PubTator's files, which list a document's entities apart from its text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from labelthrift.core.errors import FileError

# An entity may have several parts, as in "0 5;9 12".
BRAT_ENTITY = re.compile(r"^(T\d+)\t(\S+) (\d+) ([\d ;]* )?(\d+)\t(.*?)\r?$", re.MULTILINE)
BRAT_RELATION = re.compile(r"^R\d+\t(\S+) \w+:(T\d+) \w+:(T\d+)", re.MULTILINE)
BRAT_NOTE = "brat's events and attributes are not read, and an entity in parts is read as one span."
PUBTATOR_TEXT = re.compile(r"^([^|\t\n]+)\|([ta])\|(.*?)\r?$", re.MULTILINE)
PUBTATOR_ENTITY = re.compile(r"^([^\t\n]+)\t(\d+)\t(\d+)\t[^\t\n]*\t([^\t\r\n]+)", re.MULTILINE)
IS_PUBTATOR = re.compile(r"\s*([^|\t\n]+)\|t\|.*\n\s*\1\|a\|")


def brat_records(folder: Path) -> Iterator[dict[str, Any]]:
    """Make a record of each .ann file in the folder or below it, with the .txt file beside it."""
    for path in sorted(folder.rglob("*.ann")):
        annotations = path.read_text("utf-8-sig")
        entities = BRAT_ENTITY.findall(annotations)
        text = path.with_suffix(".txt").read_bytes().decode("utf-8-sig")
        # A line break may have become CRLF after the offsets were counted, which the quotes show.
        if any(
            text[int(start) : int(end)].split() != quote.split()
            for _, _, start, parts, end, quote in entities
            if not parts
        ):
            text = text.replace("\r\n", "\n")
        yield {
            "text": text,
            "entities": [
                {"id": name, "label": label, "start": start, "end": end}
                for name, label, start, _, end, _ in entities
            ],
            "relations": [
                {"type": label, "from": head, "to": tail}
                for label, head, tail in BRAT_RELATION.findall(annotations)
            ],
            "our note": BRAT_NOTE,
        }


def pubtator_records(content: str) -> list[dict[str, Any]]:
    """Make a record of each title and abstract. Offsets count one character between the two."""
    records: dict[str, dict[str, Any]] = {}
    for document, part, text in PUBTATOR_TEXT.findall(content):
        record = records.setdefault(document, {"text": "", "entities": []})
        record["text"] = text if part == "t" else f"{record['text']}\n{text}"
    for document, start, end, label in PUBTATOR_ENTITY.findall(content):
        if document not in records:
            raise FileError(f"has entities of the document {document}, and no text. Add its title.")
        records[document]["entities"].append([start, end, label])
    return [*records.values()]
