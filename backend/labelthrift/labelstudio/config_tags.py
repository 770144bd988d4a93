"""The tags of a labelling config, as the editor reads them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import label_text
from labelthrift.labelstudio.schema import DataTag, SourceKind
from labelthrift.labelstudio.task_data import VARIABLE

EDIT_CONFIG = "Change it under Settings > Labeling Interface"
SOURCE_KINDS = {
    "text": SourceKind.TEXT,
    "header": SourceKind.TEXT,
    "markdown": SourceKind.TEXT,
    "hypertext": SourceKind.HTML,
    "paragraphs": SourceKind.TURNS,
    "chat": SourceKind.TURNS,
    "table": SourceKind.FIELDS,
    "list": SourceKind.FIELDS,
    "repeater": SourceKind.FIELDS,
}
BASE64_CHARACTER_SETS = {"base64": "latin-1", "base64unicode": "utf-8"}
MEDIA = ("image", "audio", "audioplus", "video", "timeseries", "pdf")
SPAN_KINDS = ("labels", "hypertextlabels", "paragraphlabels")
CLASS_KINDS = ("choices", "taxonomy", "rating", "pairwise")
PATH_SEPARATOR = " / "
# Label Studio shows this many stars unless `maxRating` says otherwise.
USUAL_RATING = 5
# Each star is a class, so no more than this many are learned.
HIGHEST_RATING = 100


class Offer(NamedTuple):
    """One answer that a tag offers."""

    label: str
    shown: str
    description: str = ""  # for a classifier; empty where the name tells nothing of the text
    path: tuple[str, ...] = ()
    shown_path: str = ""  # the label as it would be without aliases


@dataclass(frozen=True, eq=False)
class Tag:
    written: str  # its kind as the config spells it
    attributes: Mapping[str, str]  # the editor ignores the case of their names
    parent: "Tag | None"
    children: list["Tag"] = field(default_factory=list)

    def __getitem__(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    @property
    def kind(self) -> str:
        return self.written.lower()

    @property
    def name(self) -> str:
        return self["name"]

    @property
    def targets(self) -> list[str]:
        return listed(self["toname"])

    @property
    def ancestry(self) -> list["Tag"]:
        """The tag itself, and then each tag around it."""
        return [self, *(self.parent.ancestry if self.parent else ())]

    @property
    def is_repeated(self) -> bool:
        return any(tag.kind == "repeater" for tag in self.ancestry[1:])

    @property
    def takes_answers(self) -> bool:
        is_other = self.kind in (*SOURCE_KINDS, "filter")
        return bool(self.name and not is_other and (self.targets or self.kind in CLASS_KINDS))

    @property
    def marks_spans(self) -> bool:
        return self.kind in SPAN_KINDS or (self.kind == "taxonomy" and self.is_on("labeling"))

    def is_on(self, attribute: str) -> bool:
        return self[attribute].lower() == "true"

    def inside(self) -> Iterator["Tag"]:
        for child in self.children:
            yield child
            yield from child.inside()

    def as_source(self) -> DataTag | None:
        """The tag as a source of text, or None if it shows nothing of the task."""
        value = (self["on"] if self.kind == "repeater" else self["value"]).strip()
        if self.kind not in SOURCE_KINDS or not VARIABLE.search(value) or self.is_repeated:
            return None
        turn_key = self["textkey"] or ("content" if self.kind == "chat" else "text")
        from_files = self["valuetype"].lower() == "url"
        kind = SOURCE_KINDS[self.kind]
        is_rich_text = self.kind in ("text", "hypertext")
        base64 = BASE64_CHARACTER_SETS.get(self["encoding"], "") if is_rich_text else ""
        return DataTag(self.name, value, kind, from_files, turn_key, self.is_on("inline"), base64)

    @cached_property
    def offers(self) -> list[Offer]:
        """The answers that it offers, in order. Where one has an alias, results hold the alias."""
        if self.kind == "pairwise":
            return [Offer(side, side) for side in ("left", "right")]
        if self.kind == "rating":
            most = int(self["maxrating"]) if self["maxrating"].isdecimal() else USUAL_RATING
            return [
                Offer(str(number + 1), str(number + 1))
                for number in range(min(most, HIGHEST_RATING))
            ]
        found = {}
        for option in self.inside():
            if option.kind in ("label", "choice", "relation") and (
                option["alias"] or option["value"]
            ):
                steps = [tag for tag in reversed(option.ancestry) if tag.kind == option.kind]
                path = tuple(step["alias"] or step["value"] for step in steps)
                named = steps if self.kind == "taxonomy" else [option]
                label = PATH_SEPARATOR.join(path[-len(named) :])
                words = filter(None, [*(step["value"] for step in named), option["hint"]])
                shown = PATH_SEPARATOR.join(step["value"] for step in named)
                found[label] = Offer(
                    label, option["value"], label_text(": ".join(words)), path, shown
                )
        return list(found.values())


def tags_of(config: str, project_id: int) -> list[Tag]:
    """Parse a config, and list all its tags in their order."""
    try:
        root = _tag(fromstring(config), None)
        return [root, *root.inside()]
    except (ParseError, DefusedXmlException, RecursionError) as error:
        raise LabelthriftError(
            f"The labelling config of project {project_id} is not plain XML ({error}). "
            f"{EDIT_CONFIG}."
        ) from None


def listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def _tag(element: Element, parent: Tag | None) -> Tag:
    tag = Tag(element.tag, {key.lower(): value for key, value in element.items()}, parent)
    tag.children.extend(_tag(child, tag) for child in element)
    return tag
