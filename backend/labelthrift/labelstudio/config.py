"""Find the job, its labels and the text field in a labelling config."""

from dataclasses import dataclass, replace
from typing import Annotated
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring
from pydantic import Field

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Job, Question, label_text

EDIT_CONFIG = "Change it under Settings > Labeling Interface"
# The one class of a relations job, unless the config names exactly one kind of relation.
LINKED = "linked"
NEEDS = {
    None: "<Labels> or <Choices> tag",
    Job.SPANS: "<Labels> tag",
    Job.CHOICES: "<Choices> tag for the whole text",
    Job.TYPING: "<Labels> tag",
    Job.RELATIONS: "<Labels> tag",
}


@dataclass(frozen=True)
class Schema:
    """It is stored, in databases and exported models, under the aliases where it has them."""

    # The name of the tag that holds the answers (for relations, the entities), and of the text.
    from_name: Annotated[str, Field(alias="control")]
    to_name: Annotated[str, Field(alias="target")]
    text_key: str  # where a task's data holds the text
    labels: tuple[str, ...]
    job: Job = Job.SPANS
    exclusive: bool = False  # exactly one label applies to a text or a given span
    # The <Labels> tag that shows the spans which come with a task, and its labels in its order,
    # each with the name that the editor shows for it.
    given_from_name: Annotated[str, Field(alias="given_control")] = ""
    given_labels: tuple[tuple[str, str], ...] = ()
    relation: str | None = None  # the only kind of relation that the config names
    from_files: bool = False  # the task's data holds the address of the text
    hints: tuple[
        tuple[str, str], ...
    ] = ()  # what the editor shows for a label, if not just its name

    @property
    def question(self) -> Question:
        return Question(self.job, self.labels, self.exclusive)

    @property
    def label_texts(self) -> list[str]:
        """What a classifier is told about each label, before it has any example."""
        hints = dict(self.hints)
        return (
            [] if self.job is Job.SPANS else [label_text(hints.get(it, it)) for it in self.labels]
        )


def parse_config(
    config: str, project_id: int, control: str | None = None, job: Job | None = None
) -> Schema:
    """`control` chooses among several tags, and `job` overrules what the config suggests."""
    try:
        root = fromstring(config)
    except (ParseError, DefusedXmlException) as error:
        raise LabelthriftError(
            f"The labelling config of project {project_id} is not plain XML ({error}). "
            f"{EDIT_CONFIG}."
        ) from None
    return _Config(root, project_id).schema(control, job)


class _Config:
    def __init__(self, root: Element, project_id: int) -> None:
        self.root = root
        self.project = project_id
        self.texts = {tag.get("name"): tag for tag in _tags(root, "text")}
        self.span_tags = self._answer_tags("labels", per_region=False)
        self.text_choices = self._answer_tags("choices", per_region=False)
        self.span_choices = self._answer_tags("choices", per_region=True)

    def schema(self, control: str | None, job: Job | None) -> Schema:
        tags = self.span_tags or self.text_choices
        if not tags or (job and not (self.text_choices if job is Job.CHOICES else self.span_tags)):
            raise LabelthriftError(
                f"The labelling config of project {self.project} has no {NEEDS[job]} that points "
                f"at a <Text> tag. labelthrift orders projects that label text. {EDIT_CONFIG}, "
                f"or {'give another --job' if tags else 'connect another project'}."
            )
        job = job or self._recognise(control)
        if job is Job.CHOICES:
            return self._plain(self._choose(self.text_choices, control), job)
        entities = self._plain(
            self._choose(self.span_tags, None if control in self.span_choices else control), job
        )
        if job is Job.SPANS:
            return replace(entities, exclusive=False)
        given = tuple(self._values(self.span_tags[entities.from_name]).items())
        if job is Job.RELATIONS:
            kinds = [tag.get("value") for tag in _tags(self.root, "relation")]
            relation = kinds[0] if len(kinds) == 1 else None
            answers = replace(
                entities, labels=(relation or LINKED,), exclusive=False, relation=relation
            )
        elif self.span_choices and control not in self.span_tags:
            answers = self._plain(self._choose(self.span_choices, control), job)
        else:  # the annotator changes the span's own label
            answers = entities
        return replace(answers, given_from_name=entities.from_name, given_labels=given)

    def _recognise(self, control: str | None) -> Job:
        if control in self.text_choices or not self.span_tags:
            return Job.CHOICES
        if control in self.span_choices:
            return Job.TYPING
        if len(self.span_tags) > 1:
            return Job.SPANS
        if _tags(self.root, "relations"):
            return Job.RELATIONS
        (entities,) = self.span_tags.values()
        return Job.TYPING if self.span_choices and len(self._values(entities)) == 1 else Job.SPANS

    def _answer_tags(self, kind: str, per_region: bool) -> dict[str, Element]:
        return {
            tag.get("name", ""): tag
            for tag in _tags(self.root, kind)
            if tag.get("toName") in self.texts
            and (_attribute(tag, "perregion") == "true") == per_region
        }

    def _choose(self, tags: dict[str, Element], chosen: str | None) -> Element:
        if chosen in tags:
            return tags[chosen]
        if chosen is None and len(tags) == 1:
            return next(iter(tags.values()))
        problem = "several controls" if chosen is None else f'no control "{chosen}" for this job'
        listed = ", ".join(f'"{name}"' for name in tags)
        raise LabelthriftError(
            f"Project {self.project} has {problem}. Choose among {listed} by giving "
            f"`--control {next(iter(tags))}` to `labelthrift connect` or `labelthrift configure`."
        )

    def _plain(self, tag: Element, job: Job) -> Schema:
        target, labels = tag.get("toName", ""), tuple(sorted(self._values(tag)))
        # A lone choice is a tick box, which says "no" by staying empty.
        exclusive = _attribute(tag, "choice") != "multiple" and len(labels) > 1
        schema = Schema(tag.get("name", ""), target, self._text_key(target), labels, job, exclusive)
        from_files = _attribute(self.texts[target], "valuetype") == "url"
        hints = tuple(
            (
                each.get("alias") or each.get("value", ""),
                ": ".join(filter(None, map(each.get, ("value", "hint")))),
            )
            for each in _tags(tag, tag.tag.lower().removesuffix("s"))
            if job in (Job.CHOICES, Job.TYPING) and (each.get("alias") or each.get("hint"))
        )
        return replace(schema, from_files=from_files, hints=hints)

    def _text_key(self, target: str) -> str:
        value = self.texts[target].get("value", "").strip()
        if not value.startswith("$") or " $" in value:
            raise LabelthriftError(
                f'The <Text> tag of project {self.project} shows "{value}", not one field of the '
                f'task. {EDIT_CONFIG}, to a value such as "$text".'
            )
        return value[1:]

    def _values(self, control: Element) -> dict[str, str]:
        item = control.tag.lower().removesuffix("s")
        # Where a label has an alias, results hold the alias.
        shown = ((tag.get("alias"), tag.get("value", "")) for tag in _tags(control, item))
        names = {alias or value: value for alias, value in shown if alias or value}
        if not names:
            raise LabelthriftError(
                f"The <{control.tag}> tag of project {self.project} lists no <{item.title()}>. "
                f"Labels that come with each task are not supported. {EDIT_CONFIG}, so that it "
                "lists them."
            )
        return names


def _tags(parent: Element, kind: str) -> list[Element]:
    return [tag for tag in parent.iter() if tag.tag.lower() == kind]


def _attribute(tag: Element, name: str) -> str:
    """The editor ignores the case of attribute names."""
    return next((value.lower() for key, value in tag.items() if key.lower() == name), "")
