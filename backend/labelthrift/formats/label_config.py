"""Find the span labels and the text field in a labelling config."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring

from labelthrift.errors import LabelthriftError

EDIT_CONFIG = "Change it under Settings > Labeling Interface"


@dataclass(frozen=True)
class SpanSchema:
    control: str  # the name of the <Labels> tag
    target: str  # the name of the <Text> tag
    text_key: str  # where a task's data holds the text
    labels: tuple[str, ...]


def parse_config(config: str, project_id: int, control: str | None = None) -> SpanSchema:
    """`control` chooses among several <Labels> tags."""
    try:
        root = fromstring(config)
    except (ParseError, DefusedXmlException) as error:
        raise LabelthriftError(
            f"The labelling config of project {project_id} is not plain XML ({error}). "
            f"{EDIT_CONFIG}."
        ) from None
    texts = {tag.get("name"): tag for tag in _tags(root, "text")}
    controls = {
        tag.get("name", ""): tag for tag in _tags(root, "labels") if tag.get("toName") in texts
    }
    name = _choose(list(controls), control, project_id)
    target = controls[name].get("toName", "")
    return SpanSchema(
        name, target, _text_key(texts[target], project_id), _labels(controls[name], project_id)
    )


def _tags(parent: Element, kind: str) -> list[Element]:
    return [tag for tag in parent.iter() if tag.tag.lower() == kind]


def _choose(names: list[str], chosen: str | None, project_id: int) -> str:
    if not names:
        raise LabelthriftError(
            f"Project {project_id} does not label spans of text: its labelling config has no "
            "<Labels> tag that points at a <Text> tag. labelthrift orders named-entity projects "
            f"only. {EDIT_CONFIG}, or connect another project."
        )
    if chosen in names:
        return chosen
    if chosen is None and len(names) == 1:
        return names[0]
    problem = "several span controls" if chosen is None else f'no span control "{chosen}"'
    listed = ", ".join(f'"{name}"' for name in names)
    raise LabelthriftError(
        f"Project {project_id} has {problem}. Choose among {listed} by giving "
        f"`--control {names[0]}` to `labelthrift connect` or `labelthrift configure`."
    )


def _text_key(text: Element, project_id: int) -> str:
    if text.get("valueType", "").lower() == "url":
        raise LabelthriftError(
            f'Project {project_id} loads its text from files (valueType="url"), which labelthrift '
            "cannot read. Import the text itself into the tasks, and remove valueType."
        )
    value = text.get("value", "").strip()
    if not value.startswith("$") or " $" in value:
        raise LabelthriftError(
            f'The <Text> tag of project {project_id} shows "{value}", not one field of the task. '
            f'{EDIT_CONFIG}, to a value such as "$text".'
        )
    return value[1:]


def _labels(control: Element, project_id: int) -> tuple[str, ...]:
    # Where a label has an alias, results hold the alias.
    names = {tag.get("alias") or tag.get("value", "") for tag in _tags(control, "label")} - {""}
    if not names:
        raise LabelthriftError(
            f"The <Labels> tag of project {project_id} lists no <Label>. Labels that come with "
            f"each task are not supported. {EDIT_CONFIG}, so that it lists them."
        )
    return tuple(sorted(names))
