"""The records of Prodigy, doccano and spaCy, brought into the shape of plain records."""

from collections.abc import Sequence
from typing import Any

from labelthrift.core.errors import FileError

# Prodigy's verdicts that make no example.
NOT_ACCEPTED = 'records left out because their "answer" is reject or ignore'
ONE_SPAN_JUDGED = "records left out because Prodigy asked only about one of their spans"
# spaCy gives each class a score. It applies from this one on.
LEAST_SCORE = 0.5


def is_pair(row: object) -> bool:
    """Whether the row is a pair of spaCy's.

    spaCy's examples are often saved as a text with a dictionary of its annotations.
    """
    return isinstance(row, list) and list(map(type, row)) == [str, dict]


def plain_records(rows: Sequence[object]) -> list[object]:
    """Bring each tool's records into our shape.

    A record that is no example gets the reason. Our keys have a space, unlike users'.
    """
    records = [
        _plain({"text": row[0], **row[1]})
        if isinstance(row, list) and is_pair(row)
        else _plain(row)
        for row in rows
    ]
    # Prodigy may ask about one text several times, once for each label.
    firsts: dict[str, dict[str, Any]] = {}
    for at, record in enumerate(records):
        if isinstance(record, dict) and record.get("our is_verdict"):
            first = firsts.setdefault(str(record.get("text")), record)
            if first is not record:
                first["our scores"] |= record["our scores"]
                records[at] = {"text": record.get("text"), "our left_out": ""}
    return list(map(_with_scores_as_labels, records))


def _plain(row: object) -> object:
    if not isinstance(row, dict):
        return row
    record = dict(row)
    verdict = row.get("answer")
    if isinstance(spans := row.get("spans"), list):  # those without a label are only highlights
        kept = [span for span in spans if not isinstance(span, dict) or "label" in span]
        record["spans"] = kept if kept or not spans else None
    if isinstance(row.get("accept"), list) and isinstance(options := row.get("options"), list):
        record["accept"] = [_option_name(chosen, options) for chosen in row["accept"]]
    if isinstance(row.get("cats"), dict):
        record["our scores"] = row["cats"]
    for name in ("label", "labels"):  # doccano keeps spans there
        match row.get(name):
            case [list() | dict(), *_]:
                record |= {"entities": row[name], name: None}

    is_binary = isinstance(row.get("label"), str) and "options" not in row
    is_binary &= row.get("_view_id") == "classification" or not record.get("spans")
    if is_binary and verdict in ("accept", "reject"):
        scores = {row["label"]: float(verdict == "accept")}
        return record | {"our scores": scores, "our is_verdict": True, "spans": None}
    if verdict in ("reject", "ignore"):
        return record | {"our left_out": NOT_ACCEPTED}
    if row.get("_view_id") == "ner":
        return record | {"our left_out": ONE_SPAN_JUDGED}
    # Prodigy leaves out an empty list of spans, and doccano has one under "label".
    if (verdict == "accept" and "options" not in row) or [] in (
        row.get("label"),
        row.get("labels"),
    ):
        return {"spans": []} | record
    return record


def _option_name(chosen: object, options: list[object]) -> object:
    """The name of a chosen option. An option's id is its name, unless it is a mere number."""
    for option in options:
        match option:
            case {"id": int(number), "text": str(text)} if number == chosen:
                return text
    return chosen


def _with_scores_as_labels(record: object) -> object:
    """Turn the scores of classes into labels. A class that has no score was not judged."""
    match record:
        case {"our scores": dict(scores), **rest} if scores:
            numbers = {
                name: score for name, score in scores.items() if isinstance(score, int | float)
            }
            labels = [name for name, score in numbers.items() if score >= LEAST_SCORE]
            return rest | {"labels": labels, "our judged": list(numbers)}
    return record


# The start of a zlib stream. No UTF-8 text begins so.
DOCBIN_START = b"x\x9c"
SPAN_GROUP = "sc"  # where spaCy's span categoriser keeps its spans


def docbin_records(content: bytes) -> list[object]:
    import spacy
    from spacy.tokens import DocBin

    try:
        docs = list(DocBin().from_bytes(content).get_docs(spacy.blank("xx").vocab))
    except (ValueError, KeyError, TypeError, AssertionError):
        raise FileError(
            "is compressed, and is not a whole spaCy DocBin. Save it again, or unpack it."
        ) from None
    records: list[object] = []
    for doc in docs:
        spans = doc.spans.get(SPAN_GROUP, doc.ents if doc.has_annotation("ENT_IOB") else None)
        records.append(
            {
                "text": doc.text,
                "entities": None
                if spans is None
                else [[span.start_char, span.end_char, span.label_] for span in spans],
                "cats": doc.cats,
            }
        )
    return records
