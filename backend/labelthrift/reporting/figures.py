"""A measurement in a manager's words, and as CSV."""

import csv
from io import StringIO

from labelthrift.evaluation.records import FEWEST_CONTROLS, FEWEST_SCORED, Estimate, Measurement

COLUMNS = ("measure", "name", "hours", "count", "value", "low", "high")
# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")

FLOOR = "as agreement with the team. That is a floor, since their slips count against the model"


def f1_text(f1: Estimate) -> str:
    return f"{f1.value:.2f} ({f1.low:.2f} to {f1.high:.2f})"


def hours_text(hours: float) -> str:
    return f"{hours * 60:.0f} min" if hours < 1 else f"{hours:,.1f} h"


def f1_sentence(figures: Measurement, control_share: float) -> str:
    on_controls = _on_controls(figures, control_share)
    if count := figures.assisted_controls:
        f1 = f" On those, F1 is {f1_text(figures.assisted_f1)}." if figures.assisted_f1 else ""
        on_controls += (
            f" {count:,} more could have had suggestions, which flatter F1, and count apart.{f1}"
        )
    if not figures.test_curve:
        return on_controls
    on_test = f"F1 is {f1_text(figures.test_curve[-1].f1)} on {figures.test_tasks:,} test tasks."
    if figures.assisted_tests:
        on_test += f" {figures.assisted_tests:,} of those had suggestions, which flatter F1."
    return f"{on_controls} {on_test}" if figures.f1 else on_test


def _on_controls(figures: Measurement, control_share: float) -> str:
    if not figures.f1:
        return _too_early(figures.controls, FEWEST_SCORED, control_share, by_whom(figures))
    whose = "against the lead's labels" if figures.against_lead else FLOOR
    return (
        f"F1 is {f1_text(figures.f1)}, with its 90% interval, on {figures.controls:,} controls, "
        f"{whose}."
    )


def by_whom(figures: Measurement) -> str:
    """What to add to "labelled", where only a lead's labels count."""
    return " by the lead" * figures.against_lead


def saving_sentence(figures: Measurement, control_share: float) -> str:
    saving = figures.saving
    if saving.hours is None:
        if (controls := max(figures.controls, figures.team_controls)) < FEWEST_CONTROLS:
            return _too_early(controls, FEWEST_CONTROLS, control_share)
        return "Too early to tell: there is too little chosen work, or the controls teach nothing."
    goal = f"what {hours_text(saving.hours)} of random order teach"
    if saving.value is None or saving.high is None:
        found = f"In the time that was compared, chosen work did not reach {goal}."
    else:
        low = "a loss of unknown size" if saving.low is None else _gain(saving.low)
        found = (
            f"To learn {goal}, chosen work took {_gain(saving.value)} time (90% interval: "
            f"{_gain(saving.high)} to {low})."
        )
    verdict = {"saved": "Time was saved.", "lost": "Random order was faster."}
    return f"{verdict.get(saving.verdict, 'Too early to tell.')} {found}"


def forecast_sentence(figures: Measurement) -> str:
    if figures.hours_left is None:
        return "The hours to come are forecast once there are annotations."
    if not (figures.unlabelled or figures.hours_left):
        return "Every task is labelled."
    return (
        "At the pace so far, the unlabelled tasks will take about "
        f"{hours_text(figures.hours_left)}, for one annotation each."
    )


def as_csv(figures: Measurement) -> str:
    saving = figures.saving
    rows: list[tuple[object, ...]] = [
        *(("f1", "", at.hours, at.tasks, *_ends(at.f1)) for at in figures.curve),
        *(
            ("label_f1", score.label, None, score.marked, *_ends(score.f1))
            for score in figures.labels
        ),
        *(
            (kind, score.label, None, score.marked, value)
            for score in figures.labels or figures.test_labels
            for kind, value in (
                ("label_precision", score.precision),
                ("label_recall", score.recall),
            )
        ),
        *(("test_f1", "", at.hours, at.tasks, *_ends(at.f1)) for at in figures.test_curve),
        *(
            ("test_label_f1", score.label, None, score.marked, *_ends(score.f1))
            for score in figures.test_labels
        ),
        (
            *("saving", saving.verdict, saving.hours, max(figures.controls, figures.team_controls)),
            *(saving.value, saving.low, saving.high),
        ),
        *(
            (kind, name, None, count, *_ends(f1))
            for question in figures.questions[1:]
            for kind, name, count, f1 in (
                ("question_f1", question.control, None, question.f1 or question.test_f1),
                *(
                    (
                        "question_label_f1",
                        f"{question.control}: {score.label}",
                        score.marked,
                        score.f1,
                    )
                    for score in question.labels or question.test_labels
                ),
            )
        ),
        *(("strategy", switch.strategy, switch.hours) for switch in figures.switches),
        *(
            ("seconds", person.id, person.hours, person.annotations, person.seconds)
            for person in figures.people
        ),
        *(
            ("predicted_seconds", person.id, None, None, person.predicted_seconds)
            for person in figures.people
        ),
        *(
            ("agreement", name, None, agreement.tasks, *_ends(agreement.f1))
            for name, agreement in (
                ("chosen", figures.agreement_on_chosen),
                ("controls", figures.agreement_on_controls),
            )
        ),
    ]
    text = StringIO()
    table = csv.DictWriter(text, COLUMNS)
    table.writeheader()
    table.writerows(dict(zip(COLUMNS, map(_cell, row), strict=False)) for row in rows)
    return text.getvalue()


def _too_early(controls: int, needed: int, control_share: float, by: str = "") -> str:
    if not control_share:
        return "It cannot be measured while the control share is 0."
    return f"Too early to tell: {controls:,} of at least {needed} controls are labelled{by}."


def _gain(share: float) -> str:
    return f"{abs(share):.0%} {'less' if share >= 0 else 'more'}"


def _ends(estimate: Estimate | None) -> tuple[float, ...]:
    return (estimate.value, estimate.low, estimate.high) if estimate else ()


def _cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return round(value, 4) if isinstance(value, float) else value
