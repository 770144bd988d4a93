"""A measurement as a table for a spreadsheet."""

import csv
from collections.abc import Iterator
from io import StringIO

from labelthrift.evaluation.records import Estimate, Measurement, Saving

COLUMNS = ("measure", "name", "hours", "count", "value", "low", "high")
# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_csv(figures: Measurement) -> str:
    """Write the measurement as CSV, with a row for each figure."""
    text = StringIO()
    table = csv.DictWriter(text, COLUMNS)
    table.writeheader()
    table.writerows(dict(zip(COLUMNS, map(_cell, row), strict=False)) for row in _rows(figures))
    return text.getvalue()


def _rows(figures: Measurement) -> Iterator[tuple[object, ...]]:
    """List each figure with the values of the first few `COLUMNS`."""
    for prefix, curve, labels in (
        ("", figures.curve, figures.labels),
        ("test_", figures.test_curve, figures.test_labels),
    ):
        for point in curve:
            yield f"{prefix}f1", "", point.hours, point.tasks, *_ends(point.f1)
        for score in labels:
            yield f"{prefix}label_f1", score.label, None, score.marked, *_ends(score.f1)
    for score in figures.labels or figures.test_labels:
        yield "label_precision", score.label, None, score.marked, score.precision
        yield "label_recall", score.label, None, score.marked, score.recall
    saving = figures.saving
    controls = max(figures.controls, figures.team_controls)
    yield "saving", saving.verdict, saving.hours, controls, *_ends(saving)
    for question in figures.questions[1:]:
        yield "question_f1", question.control, None, None, *_ends(question.f1 or question.test_f1)
        for score in question.labels or question.test_labels:
            name = f"{question.control}: {score.label}"
            yield "question_label_f1", name, None, score.marked, *_ends(score.f1)
    for switch in figures.switches:
        yield "strategy", switch.strategy, switch.hours
    for person in figures.people:
        yield "seconds", person.id, person.hours, person.annotations, person.seconds
        yield "predicted_seconds", person.id, None, None, person.predicted_seconds
    for name, agreement in (
        ("chosen", figures.agreement_on_chosen),
        ("controls", figures.agreement_on_controls),
    ):
        yield "agreement", name, None, agreement.tasks, *_ends(agreement.f1)


def _ends(estimate: Estimate | Saving | None) -> tuple[float | None, ...]:
    """Give the cells for a figure's value, low end and high end. A missing figure has none."""
    return (estimate.value, estimate.low, estimate.high) if estimate else ()


def _cell(value: object) -> object:
    """Round a number, and quote any text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return round(value, 4) if isinstance(value, float) else value
