"""spaCy's DocBin, as plain records."""

from labelthrift.core.errors import FileError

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
                else [[it.start_char, it.end_char, it.label_] for it in spans],
                "cats": doc.cats,
            }
        )
    return records
