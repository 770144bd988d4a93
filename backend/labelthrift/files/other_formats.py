"""Formats that are not read. Each is refused by name, because some would pass for tables."""

import re

from labelthrift.core.errors import FileError

TO_ENTITIES = (
    'Convert it to JSONL, with lines such as {"text": "Ada left", "entities": [[0, 3, "PER"]]}.'
)
TO_TABLE = 'Save it as CSV or JSONL, with "text" and "label".'
BRAT = f"holds brat's annotations, which are not read. {TO_ENTITIES}"
# A format is told from this many bytes at the start of a file.
SAMPLED_BYTES = 100_000
REFUSALS = {
    rb"\A(\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!\x1a|(?s:.{257})ustar[\0 ])": (
        "is an archive, or is compressed. Unpack it, and give the file that is in it."
    ),
    rb"\A(PAR1\x15|ARROW1\0|\xff{4})": (
        "is a Parquet or Arrow file, which is not read. Save it as JSONL, as pandas does with "
        'to_json(path, orient="records", lines=True).'
    ),
    rb"\A%PDF-": f"is a PDF, which is not read. {TO_TABLE}",
    rb"^\w+\|t\|.*\s+\w+\|a\|": f"is PubTator, which is not read. {TO_ENTITIES}",
    rb"^T\d+\t\S+ \d+ \d+[\t;]": BRAT,
    rb"\A#FORMAT=WebAnno": "is WebAnno's TSV, which is not read. Export CoNLL 2002 in its place.",
    rb"\A\s*<(\?xml|!DOCTYPE|\w+( [^<>]*)?>(\s*\n\s*<|.*>\s*\Z|.{50000}))": (
        f"is XML or HTML, which is not read. {TO_ENTITIES}"
    ),
    rb"\A\s*\|.*\n\|[-:| ]+\|\r?$": f"is a Markdown table, which is not read. {TO_TABLE}",
    rb"\A__label__\S+ ": f"is in fastText's format, which is not read. {TO_TABLE}",
    rb"\A(%.*\n|\s)*(?i:@relation)\s": f"is Weka's ARFF, which is not read. {TO_TABLE}",
}


def refuse_other_formats(content: bytes) -> None:
    start = content[:SAMPLED_BYTES].removeprefix(b"\xef\xbb\xbf")
    for signature, refusal in REFUSALS.items():
        if re.search(signature, start, re.MULTILINE):
            raise FileError(refusal)
