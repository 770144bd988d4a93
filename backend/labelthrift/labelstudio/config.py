"""Read a labelling config as a text and a list of questions."""

from dataclasses import replace

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import TaskType, narrowed, needed_for
from labelthrift.labelstudio.config_questions import ConfigQuestions
from labelthrift.labelstudio.config_tags import EDIT_CONFIG, MEDIA, SPAN_KINDS, Tag, listed, tags_of
from labelthrift.labelstudio.schema import AnswerTag, DataTag, GivenTag, Schema

NEEDS = {
    TaskType.SPANS: "<Labels> tag",
    TaskType.CHOICES: "<Choices> tag for the whole text",
    TaskType.TYPING: "<Labels> tag",
    TaskType.RELATIONS: "<Labels> tag",
}


def parse_config(
    config: str,
    project_id: int,
    control: str | None = None,
    job: TaskType | None = None,
    has_given: bool = True,
    has_links: bool = False,
    last: Schema | None = None,
) -> Schema:
    """Read what a config shows and asks.

    `control` and `job` narrow the questions to those tags, and to that job. Only the project's
    tasks tell whether they come with spans, where the config allows for that, and whether people
    link spans, which they can also do without a <Relations> tag. Only the `last` schema that was
    read of the project tells which labels have been renamed.
    """
    parsed = ConfigQuestions(tags_of(config, project_id))
    earlier = {tag.question.name: tag for tag in last.tags} if last else {}
    for answering in (*parsed.span_tags, *parsed.class_tags):
        if answering.name in earlier:
            answering.follow_renames(earlier[answering.name])
    _refuse_without_text(parsed, project_id)
    names = _chosen_names(parsed, control, project_id)
    given = _given_tag(parsed, names, job) if has_given else None
    asks_links = parsed.relations or job is TaskType.RELATIONS or parsed.links_name in names
    links = [parsed.links()] if parsed.span_tags and (has_links or asks_links) else []
    classes = list(map(parsed.classes, parsed.class_tags))
    if given:
        # With --job typing, people relabel the given spans unless another tag asks for their types.
        has_types = any(tag.question.job is TaskType.TYPING for tag in classes)
        is_relabelled = job is TaskType.TYPING and (given.name in names or not has_types)
        relabelled = [parsed.classes(given)] if is_relabelled else []
        possible = _about_given([*relabelled, *links, *classes])
        if given.name in names:  # it stands for the first question about its spans
            first = next(tag for tag in possible if job in (None, tag.question.job))
            names = [*names, first.question.name]
    else:
        possible = [*map(parsed.spans, parsed.span_tags), *links, *classes]
    needed = needed_for(narrowed([tag.question for tag in possible], names, job))
    chosen = [tag for tag in possible if tag.question.name in needed]
    if job and not chosen:
        if job is TaskType.TYPING and not given and parsed.span_tags:  # no span is given to relabel
            return parse_config(config, project_id, control, TaskType.SPANS, has_given, last=last)
        raise LabelthriftError(
            f"The labelling config of project {project_id} has no {NEEDS[job]}"
            f"{f' called {control}' if control else ''} that can be learned. {EDIT_CONFIG}, or "
            "give --job auto."
        )
    sources = _sources(parsed, chosen, given)
    given_tag = None
    if given and any(tag.question.is_about_given for tag in chosen):
        labels = tuple((offer.stored, offer.shown) for offer in given.offers)
        given_tag = GivenTag(given.name, given.targets[0], given.kind, labels)
    return Schema(
        sources,
        tuple(_among(tag, chosen, sources) for tag in chosen),
        given_tag,
        tuple(parsed.unlearned.items()),
    )


def _refuse_without_text(parsed: ConfigQuestions, project_id: int) -> None:
    """Refuse a config that labels only media, or that shows no text of the task."""
    targets = {name for tag in parsed.tags for name in tag.targets}
    labelled = (tag for tag in parsed.tags if tag.name in targets or not parsed.sources)
    media = next((tag for tag in labelled if tag.kind in MEDIA), None)
    if media and not (parsed.sources and (parsed.span_tags or parsed.class_tags)):
        raise LabelthriftError(
            f"Project {project_id} labels what its <{media.written}> tag shows. labelthrift orders "
            "projects that label text, and not images, audio or video. Connect another project."
        )
    if not parsed.sources:
        raise LabelthriftError(
            f"The labelling config of project {project_id} shows no text of the task. "
            f'{EDIT_CONFIG}, so that it has a tag such as <Text name="text" value="$text"/>.'
        )


def _chosen_names(parsed: ConfigQuestions, control: str | None, project_id: int) -> list[str]:
    """The names of the tags that --control asks for. One that cannot be learned is refused."""
    learnable = [tag.name for tag in (*parsed.span_tags, *parsed.class_tags)]
    # A tag's own name may have a comma in it.
    names = [control] if control in learnable else listed(control or "")
    for name in names:
        if name not in learnable and not (name == parsed.links_name and parsed.span_tags):
            why = parsed.unlearned.get(name, "is not in the labelling config")
            others = f", or one or more of {','.join(learnable)}" if learnable else ""
            raise LabelthriftError(
                f'The control "{name}" of project {project_id} {why}. Give --control auto{others}.'
            )
    return names


def _given_tag(parsed: ConfigQuestions, names: list[str], job: TaskType | None) -> Tag | None:
    """Find the tag whose spans come with the tasks, or None if people mark the spans.

    Spans count as given only where there is one tag of spans, and what is asked is about its spans
    and not where they are. `names` and `job` are what the manager has asked for.
    """
    tags = [tag for tag in parsed.span_tags if job and tag.name in names] or parsed.span_tags
    if len(tags) != 1 or tags[0].kind not in SPAN_KINDS:
        return None
    if job:
        return tags[0] if job.spans_per_instance else None
    typing = {tag.name for tag in parsed.class_tags if tag.is_on("perregion")}
    asks_about_spans = {parsed.links_name, *typing} & {*names}
    # The manager may ask for the spans themselves to be learned too.
    if asks_about_spans and tags[0].name in names:
        return None
    is_plain = typing and len(tags[0].offers) == 1  # its one label tells nothing
    return tags[0] if parsed.relations or is_plain or asks_about_spans else None


def _about_given(tags: list[AnswerTag]) -> list[AnswerTag]:
    """Make these questions be about the given spans, and put those of the whole text last."""
    tags = [replace(tag, question=replace(tag.question, marked_in=())) for tag in tags]
    return sorted(tags, key=lambda tag: tag.question.job is TaskType.CHOICES)


def _sources(
    parsed: ConfigQuestions, tags: list[AnswerTag], given: Tag | None
) -> tuple[DataTag, ...]:
    """Choose the data tags, such as `<Text>`, that make up a task's text.

    Those that a question points at come first. The others are read only for a question about the
    whole task, or where there is no question.
    """
    targets = [*(given.targets if given else ()), *(tag.to_name for tag in tags)]
    pointed = [source for name in targets for source in parsed.sources if name == source.name != ""]
    if tags and all(tag.question.job is not TaskType.CHOICES for tag in tags):
        return tuple(dict.fromkeys(pointed))
    # A tag's value is a field of the task. Two tags may show one field, which is read only once.
    values = {source.value for source in pointed}
    rest = {source.value: source for source in parsed.sources if source.value not in values}
    return tuple(dict.fromkeys([*pointed, *rest.values()]))


def _among(tag: AnswerTag, chosen: list[AnswerTag], sources: tuple[DataTag, ...]) -> AnswerTag:
    """Give the question its part of the text, and drop conditions on tags that are not learned."""
    question = tag.question
    learned = {other.question.name for other in chosen}
    if question.job is TaskType.SPANS and len(sources) > 1:
        question = replace(question, part=[source.name for source in sources].index(tag.to_name))
    conditions = tuple(
        condition for condition in question.conditions if learned & {*condition.questions}
    )
    return replace(tag, question=replace(question, conditions=conditions))
