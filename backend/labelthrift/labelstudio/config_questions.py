"""Turn each tag that takes answers into a question, or say why it cannot be one."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from labelthrift.core.limits import MOST_LABELS_LEARNED
from labelthrift.core.questions import LINKED, Condition, Question, TaskType
from labelthrift.labelstudio.config_tags import CLASS_KINDS, MEDIA, SPAN_KINDS, Tag, listed
from labelthrift.labelstudio.schema import AnswerTag, SourceKind
from labelthrift.labelstudio.task_data import VARIABLE


class ConfigQuestions:
    def __init__(self, tags: list[Tag]) -> None:
        """Sort the tags into sources, tags of spans, tags of classes, and unlearned ones."""
        self.tags = tags
        self.sources = [source for tag in tags if (source := tag.as_source())]
        self._objects = {tag.name: tag for tag in tags if tag.name and not tag.takes_answers}
        answering = [tag for tag in tags if tag.takes_answers]
        self.span_tags = [tag for tag in answering if tag.marks_spans and not self._why_not(tag)]
        self.unlearned = {tag.name: why for tag in answering if (why := self._why_not(tag))}
        self.class_tags = [
            tag for tag in answering if tag not in self.span_tags and tag.name not in self.unlearned
        ]
        self.relations = next((tag for tag in tags if tag.kind == "relations"), None)
        # Links belong to no tag, so their question gets a name that no tag has.
        self.links_name = "relations"
        while any(tag.name == self.links_name for tag in tags if tag is not self.relations):
            self.links_name += "_"

    def spans(self, tag: Tag) -> AnswerTag:
        """The question of a tag that marks spans."""
        return self._answer_tag(tag, TaskType.SPANS)

    def links(self) -> AnswerTag:
        """The question of which spans are linked, and by what kind of link."""
        kinds = sorted(offer.label for offer in self.relations.offers) if self.relations else []
        marked_in = tuple(tag.name for tag in self.span_tags)
        question = Question(
            TaskType.RELATIONS, (*kinds,) or (LINKED,), name=self.links_name, marked_in=marked_in
        )
        return AnswerTag(question, "", "relation")

    def classes(self, tag: Tag) -> AnswerTag:
        """The question of a tag whose answers are classes.

        A tag of spans asks for classes where the spans are given, and people relabel them.
        """
        is_tree = tag.kind == "taxonomy"
        several = tag["maxusages"] != "1" if is_tree else tag["choice"].lower() == "multiple"
        per_span = tag.is_on("perregion") or tag.marks_spans
        described = sorted(tag.offers) if 1 < len(tag.offers) <= MOST_LABELS_LEARNED else []
        return self._answer_tag(
            tag,
            TaskType.TYPING if per_span else TaskType.CHOICES,
            # A lone choice is a tick box, which says "no" by staying empty.
            exclusive=not several and len(tag.offers) > 1,
            descriptions=tuple(offer.description for offer in described if offer.description),
            marked_in=self._marked_in(tag) if per_span else (),
            conditions=tuple(
                condition for holder in tag.ancestry for condition in self._conditions(holder, tag)
            ),
            usually_one=is_tree and several,
        )

    def _answer_tag(self, tag: Tag, job: TaskType, **details: Any) -> AnswerTag:
        """Make a tag's question with these further fields, and say how results answer it."""
        offers = tag.offers if tag.kind == "rating" else sorted(tag.offers)
        labels = tuple(offer.label for offer in offers)
        question = Question(job, labels, name=tag.name, shown_names=tag.shown_names, **details)
        has_paths = tag.kind == "taxonomy" or tag.is_on("allownested")
        paths = tuple(offer.path for offer in offers if has_paths)
        to_name = tag.name if tag.kind == "pairwise" else self._target(tag)
        aliases = tuple(
            (offer.label, offer.stored) for offer in offers if offer.label != offer.stored
        )
        return AnswerTag(question, to_name, tag.kind, paths, aliases)

    def _target(self, tag: Tag) -> str:
        """The name of the object that the tag is about.

        A tag that names no target is about the first object.
        """
        return next(chain(tag.targets, (source.name for source in self.sources if source.name)), "")

    def _why_not(self, tag: Tag) -> str | None:
        """Say why the tag cannot be learned, as the rest of a sentence. None if it can be."""
        shown = (self._objects.get(name) for name in tag.targets)
        if media := next((target for target in shown if target and target.kind in MEDIA), None):
            return f"is about the <{media.written}> tag, which is no text"
        if tag.kind not in (*SPAN_KINDS, *CLASS_KINDS):
            return f"is a <{tag.written}> tag, whose answers are neither spans nor classes"
        if tag.is_repeated or tag.is_on("peritem"):
            return "is repeated for each item of a list"
        if not tag.offers:
            return "lists no labels in the config, as they come with each task or from elsewhere"
        if any(VARIABLE.search(offer.shown) for offer in tag.offers):
            return "has labels that differ from task to task"
        if tag.marks_spans:
            texts = (source.name for source in self.sources if source.kind is not SourceKind.FIELDS)
            return None if self._target(tag) in texts else "points at no text of the task"
        if tag.is_on("perregion") and not self._marked_in(tag):
            return "is about regions that no learned tag marks"
        return None

    def _marked_in(self, tag: Tag) -> tuple[str, ...]:
        """The names of the tags whose spans this tag asks about.

        These are all that mark its text, unless `whenTagName` names one of them.
        """
        on_its_text = [
            other.name for other in self.span_tags if self._target(other) == self._target(tag)
        ]
        named = [
            holder["whentagname"] for holder in tag.ancestry if holder["whentagname"] in on_its_text
        ]
        return tuple(named[:1] or on_its_text)

    def _conditions(self, holder: Tag, tag: Tag) -> Iterator[Condition]:
        """The conditions that `holder`, which is the tag or a view around it, puts on the tag."""
        when = holder["visiblewhen"].lower()
        choices = listed(holder["whenchoicevalue"])
        if tag.is_on("perregion") and (names := listed(holder["whenlabelvalue"])):
            yield _condition(
                [other for other in self.span_tags if other.name in self._marked_in(tag)], names
            )
        others = [other for other in self.class_tags if other is not tag]
        unless = when != "choice-selected"
        if when in ("choice-selected", "choice-unselected"):
            deciding = [other for other in others if other.name == holder["whentagname"]]
            if not holder["whentagname"]:  # the editor then asks only whether anything is chosen
                deciding = [other for other in others if other.kind == "choices"]
                choices = []
            yield replace(_condition(deciding, choices), unless=unless)
        elif choices and not when:  # the editor then looks at every tag, whichever is named
            yield _condition(others, choices)


def _condition(tags: list[Tag], names: list[str]) -> Condition:
    """Build the condition that one of these tags has one of the named answers.

    The config names an answer by its value or by its alias.
    """
    offers = (offer for tag in tags for offer in tag.offers)
    labels = [offer.label for offer in offers if {offer.shown, *offer.path[-1:]} & {*names}]
    return Condition(tuple(tag.name for tag in tags), tuple(labels or names))
