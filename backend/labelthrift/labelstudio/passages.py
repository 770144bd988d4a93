"""A project of passages in Label Studio's terms: its labelling config, its tasks and results."""

import re
from collections.abc import Iterable, Mapping
from html import escape
from itertools import accumulate
from typing import TYPE_CHECKING, cast
from xml.etree.ElementTree import tostring

from defusedxml.ElementTree import fromstring

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Extent
from labelthrift.labelstudio.config_tags import tags_of
from labelthrift.labelstudio.documents import Result, extent_of
from labelthrift.labelstudio.schema import Schema, SourceKind
from labelthrift.labelstudio.task_data import VARIABLE
from labelthrift.labelstudio.versions import ID_KEYS

if TYPE_CHECKING:  # `status` needs this module, and the SDK takes a second to import.
    from labelthrift.labelstudio.api.tasks import RemoteTask

# These are the keys of a passage's data, beside that of its text.
DOCUMENT_ID = "document_id"
PASSAGE_START = "passage_start"  # It is null once the passage is no longer part of its document.
BEFORE = "passage_before"
AFTER = "passage_after"
LINK = "document_link"
# The editor shows this many characters of the document on either side of a passage.
CONTEXT = 200
# Texts that give this many sentences' evidence have about 90 tokens, or four passages.
LEAST_WORTH_TO_SPLIT = 1.5

# The passage's own <Text> tag goes in after the first of these views.
SURROUNDINGS = f"""<View>
  <View style="color: #888; margin: 1em 0"><Text name="{BEFORE}" value="${BEFORE}"/></View>
  <View style="color: #888; margin: 1em 0"><Text name="{AFTER}" value="${AFTER}"/></View>
  <HyperText name="{LINK}" value="${LINK}" inline="true" clickableLinks="true"/>
</View>"""


def can_be_split(schema: Schema) -> bool:
    """Whether people mark spans in one plain text. HTML and dialogues have no place to cut at."""
    texts = {*schema.span_sources.values()}
    return (
        schema.job is TaskType.SPANS
        and texts == {schema.sources[0].name}
        and schema.sources[0].kind is SourceKind.TEXT
    )


def pays_to_split(schema: Schema, task_worth: float) -> bool:
    return task_worth >= LEAST_WORTH_TO_SPLIT and can_be_split(schema)


def text_key(schema: Schema) -> str:
    """Name the key of a passage's text. It is the documents' own, if they have a simple one."""
    simple = re.fullmatch(r"\$(\w+)", schema.sources[0].value)
    return simple[1] if simple else "text"


def passages_config(config: str, project_id: int, schema: Schema) -> tuple[str, list[str]]:
    """Make the passages' labelling config from the documents'.

    It keeps the text and whatever is asked about its spans. Also returned are the names of the
    other questions, which are about a whole document.
    """
    text_name = schema.sources[0].name
    root = fromstring(config)
    tags = dict(zip(root.iter(), tags_of(config, project_id), strict=True))
    parents = {child: parent for parent in tags for child in parent}
    left_out = [
        tag.name
        for tag in tags.values()
        if tag.takes_answers
        and not (tag.targets == [text_name] and (tag.marks_spans or tag.is_on("perregion")))
    ]
    for element, parent in parents.items():
        tag = tags[element]
        if tag.name == text_name:
            element.attrib = {"name": text_name, "value": f"${text_key(schema)}"} | {
                key: tag[key.lower()] for key in ("granularity", "showLabels") if tag[key.lower()]
            }
            surroundings = fromstring(SURROUNDINGS)
            surroundings.insert(1, element)
            parent[list(parent).index(element)] = surroundings
        elif tag.name in left_out or VARIABLE.search(tag["value"]):  # Passages have no other data.
            parent.remove(element)
        elif tag["whentagname"] in left_out:  # Nothing could reveal it, so it is always shown.
            element.attrib = {
                key: value for key, value in element.items() if "when" not in key.lower()
            }
    return tostring(root, encoding="unicode"), left_out


def passage_data(
    key: str, text: str, passage: Extent, document_id: int, project_url: str
) -> dict[str, object]:
    """Make the data of one passage of this document's `text`."""
    start, end = passage
    return {
        key: text[start:end],
        DOCUMENT_ID: document_id,
        PASSAGE_START: start,
        BEFORE: shortened(text[:start][::-1])[::-1],
        AFTER: shortened(text[end:]),
        LINK: f'<a href="{escape(project_url)}?task={document_id}" target="_blank">'
        "Open the whole document</a>",
    }


def shortened(text: str) -> str:
    return text if len(text) <= CONTEXT else f"{text[:CONTEXT]}…"


def document_id_of(data: Mapping[str, object]) -> int:
    """Give the id of the document that a task is a passage of, or 0 if it is none."""
    document_id = data.get(DOCUMENT_ID)
    is_passage = PASSAGE_START in data and isinstance(document_id, int)
    return cast(int, document_id) % 2**63 if is_passage else 0


def is_retired(data: Mapping[str, object]) -> bool:
    """Whether a task is a passage that was edited out of its document, or deleted with it."""
    return bool(document_id_of(data)) and data[PASSAGE_START] is None


def in_place(passages: Iterable["RemoteTask"], key: str, text: str) -> list["RemoteTask"]:
    """Put a document's passages in order. There are none unless they add up to its `text`."""
    by_start = sorted(
        (passage.data[PASSAGE_START], passage.id, passage)
        for passage in passages
        if isinstance(passage.data.get(PASSAGE_START), int)
    )
    ordered = [passage for _, _, passage in by_start]
    texts = [str(passage.data.get(key)) for passage in ordered]
    starts = [0, *accumulate(map(len, texts))][:-1]
    is_whole = "".join(texts) == text and starts == [start for start, _, _ in by_start]
    return ordered if is_whole else []


def uncuttable(result: Result) -> list[Extent]:
    """List what must stay within one passage: each span, and each link from end to end."""
    spans = [(region.get("id"), extent) for region in result if (extent := extent_of(region))]
    extents = [extent for _, extent in spans]
    for region in result:
        match region:
            case {"from_id": first, "to_id": second}:
                ends = [end for name, extent in spans if name in (first, second) for end in extent]
                extents.append((min(ends, default=0), max(ends, default=0)))
    return extents


def result_within(result: Result, passage: Extent) -> Result:
    """Take a passage's part of its document's result: its spans, and the links between them."""
    start, end = passage
    spans = [
        region for region in result if (extent := extent_of(region)) and start <= extent[0] < end
    ]
    ids = [region["id"] for region in spans if "id" in region]
    links = [region for region in result if region.get("from_id") in ids]
    return moved([*spans, *links], -start)


def moved(result: Result, distance: int, suffix: str = "") -> Result:
    """Shift a result's offsets. The `suffix` keeps its regions' ids apart from another result's."""
    regions = []
    for region in result:
        region = region | {key: f"{region[key]}{suffix}" for key in ID_KEYS if key in region}
        if extent := extent_of(region):
            place = {"start": extent[0] + distance, "end": extent[1] + distance}
            region["value"] = region["value"] | place
        regions.append(region)
    return regions
