"""All that a result says about a task, and which suggestions it started from."""

from labelthrift.core.questions import in_text_order, span_questions
from labelthrift.core.values import NOTHING_OFFERED, Answer, Offered
from labelthrift.labelstudio.documents import Document, Result, extent_of
from labelthrift.labelstudio.quotes import located
from labelthrift.labelstudio.results import answers_of, spans_of
from labelthrift.labelstudio.schema import Schema

# The editor gives each region one of these origins.
MANUAL = "manual"
ACCEPTED = "prediction"
CHANGED = "prediction-changed"


def offered_in(result: Result, shown: Result | None, schema: Schema) -> Offered:
    """Find the suggestions that a result started from, and what became of each.

    `shown` is the prediction that it started from, if that is known. Both have plain regions. Only
    the prediction tells of a deleted suggestion. But it may have been rewritten after the task was
    opened, so the regions' own origins have the last word.
    """
    if not (shown or _with_origin(result, ACCEPTED) or _with_origin(result, CHANGED)):
        return NOTHING_OFFERED
    result = with_true_origins(result, shown)
    # An answer about a span has the span's origin, which says nothing of the answer.
    telling = {
        question.name for question in schema.questions if not question.job.spans_per_instance
    }
    manual, accepted, changed = (
        {mark for mark in _marks(_with_origin(result, origin), schema) if mark.question in telling}
        for origin in (MANUAL, ACCEPTED, CHANGED)
    )
    if shown is None:  # a changed answer had some other label, which is lost
        suggestions = {Answer(mark.about, "", mark.question) for mark in changed}
    else:
        # A label that has left the config since was renamed, and not corrected by the annotator.
        labels = {
            (question.name, label) for question in schema.questions for label in question.labels
        }
        suggestions = {
            mark for mark in _marks(shown, schema) - manual if (mark.question, mark.label) in labels
        }
    return Offered.of(suggestions | accepted, _marks(result, schema))


def with_true_origins(result: Result, shown: Result | None) -> Result:
    """Mark each `Pairwise` answer that differs from the shown one as changed.

    The editor leaves such an answer the origin of an accepted one.
    """
    shown_values = {str(region.get("from_name")): region.get("value") for region in shown or ()}
    regions = []
    for region in result:
        match region:
            case {
                "origin": "prediction",
                "from_name": str(tag),
                "value": {"selected": _} as value,
            } if value != shown_values.get(tag, value):
                region = region | {"origin": CHANGED}
        regions.append(region)
    return regions


def without_given(shown: Result, given: Result) -> Result:
    """Take the given spans' own labels out of a prediction.

    A given span's own label is no suggestion. The span stays, because links name it.
    """
    as_given = list(map(_said, given))
    return [
        region | {"value": {key: region["value"][key] for key in ("start", "end")}}
        if _said(region) in as_given
        else region
        for region in shown
    ]


def _said(region: object) -> object:
    """What a region says, in a form to compare: its tag, its extent and its labels."""
    match region:
        case {"from_name": name, "value": dict(value)}:
            return (
                name,
                extent_of(region),
                [field for field in value.values() if isinstance(field, list)],
            )
    return None


def _with_origin(result: Result, origin: str) -> Result:
    return [region for region in result if region.get("origin") == origin]


def _marks(result: Result, schema: Schema) -> set[Answer]:
    """The spans and answers in plain regions, without given spans or the way links point."""
    marking = span_questions(schema.questions)
    spans = (span.as_answer for span in spans_of(result, schema) if span.question in marking)
    return {*spans, *map(in_text_order, answers_of(result, schema))}


def marks_in(result: Result, document: Document, schema: Schema) -> list[Answer]:
    """The spans and answers of a result that still has the editor's offsets."""
    plain, _ = located(result, document, schema.span_sources)
    return [*(span.as_answer for span in spans_of(plain, schema)), *answers_of(plain, schema)]
