"""The tags of a labelling config, as the editor reads them."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import label_text
from labelthrift.labelstudio.schema import AnswerTag, DataTag, SourceKind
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
    """One answer that a tag offers. Offers sort by their stored names, which no rename changes."""

    stored: str  # the name that results have for it
    label: str
    shown: str
    description: str = ""  # for a classifier; empty where the name tells nothing of the text
    path: tuple[str, ...] = ()
    other_name: str = ""  # the label as it would be without aliases; after a rename, its alias


class Tag:
    def __init__(self, element: Element, around: list["Tag"]) -> None:
        """Read an element and all that is inside it. `around` has the innermost tag first."""
        self.written = element.tag  # its kind as the config spells it
        self.kind = element.tag.lower()
        # The editor ignores the case of their names.
        self._attributes = {key.lower(): value for key, value in element.items()}
        self.name = self["name"]
        self.targets = listed(self["toname"])
        self.ancestry = [self, *around]
        self.is_repeated = any(tag.kind == "repeater" for tag in around)
        is_control = self.name and self.kind not in (*SOURCE_KINDS, "filter")
        self.takes_answers = is_control and (self.targets or self.kind in CLASS_KINDS)
        self.marks_spans = self.kind in SPAN_KINDS or (
            self.kind == "taxonomy" and self.is_on("labeling")
        )
        # The tag itself and every tag inside it, in their order.
        self.tree: list[Tag] = [self]
        for child in element:
            self.tree += Tag(child, self.ancestry).tree

    def __getitem__(self, attribute: str) -> str:
        return self._attributes.get(attribute, "")

    def is_on(self, attribute: str) -> bool:
        return self[attribute].lower() == "true"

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
            return [Offer(side, side, side) for side in ("left", "right")]
        if self.kind == "rating":
            most = int(self["maxrating"]) if self["maxrating"].isdecimal() else USUAL_RATING
            stars = map(str, range(1, min(most, HIGHEST_RATING) + 1))
            return [Offer(number, number, number) for number in stars]
        by_label = {}
        for option in self.tree:
            if option.kind in ("label", "choice", "relation") and (
                option["alias"] or option["value"]
            ):
                # Options may be nested. A taxonomy's label is its whole path, and others' the last
                # step.
                steps = [tag for tag in reversed(option.ancestry) if tag.kind == option.kind]
                path = tuple(step["alias"] or step["value"] for step in steps)
                named = steps if self.kind == "taxonomy" else [option]
                label = PATH_SEPARATOR.join(path[-len(named) :])
                words = filter(None, [*(step["value"] for step in named), option["hint"]])
                shown = PATH_SEPARATOR.join(step["value"] for step in named)
                by_label[label] = Offer(
                    label, label, option["value"], label_text(": ".join(words)), path, shown
                )
        return list(by_label.values())

    @property
    def shown_names(self) -> tuple[tuple[str, str], ...]:
        """Pair the other name of each label that has two with the label.

        A shown name that is also a label, or that two labels share, stands for none. The name that
        results have for a label always stands for it.
        """
        taken = Counter(name for offer in self.offers for name in {offer.label, offer.other_name})
        return tuple(
            (offer.other_name, offer.label)
            for offer in sorted(self.offers)
            if offer.other_name not in ("", offer.label)
            and (taken[offer.other_name] == 1 or offer.other_name == offer.stored)
        )

    def follow_renames(self, earlier: AnswerTag) -> None:
        """Call each label what annotators see, if it has got its alias since this earlier reading.

        That is how a label is renamed. One that had an alias from the start is known by its alias.
        """
        had_alias = {label for _, label in earlier.question.shown_names}
        was_renamed = {alias for _, alias in earlier.aliases}
        known_as_seen = ({*earlier.question.labels} - had_alias) | was_renamed
        renamed = {alias for shown, alias in self.shown_names if known_as_seen & {shown, alias}}
        self.offers = [
            offer._replace(label=offer.other_name, other_name=offer.label)
            if offer.label in renamed
            else offer
            for offer in self.offers
        ]


def tags_of(config: str, project_id: int) -> list[Tag]:
    """Parse a config, and list all its tags in their order."""
    try:
        return Tag(fromstring(config), []).tree
    except (ParseError, DefusedXmlException, RecursionError) as error:
        raise LabelthriftError(
            f"The labelling config of project {project_id} is not plain XML ({error}). "
            f"{EDIT_CONFIG}."
        ) from None


def listed(names: str) -> list[str]:
    """Split a list of names at its commas."""
    return [name.strip() for name in names.split(",") if name.strip()]
