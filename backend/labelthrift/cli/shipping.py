"""The commands that make a model to ship, and that score one."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labelthrift.cli import terminal
from labelthrift.cli.option_flags import AsJson, TextKey
from labelthrift.cli.projects import ProjectId, open_project, working_on
from labelthrift.options import name_or_folder

if TYPE_CHECKING:
    from labelthrift.simulation.evaluation import Evaluation
    from labelthrift.transformer.shipping import Outcome

Out = Annotated[Path, typer.Option(help="A new or empty folder.")]


def export_model(project: ProjectId, out: Out) -> None:
    """Save the project's own model, for use without Label Studio."""
    with working_on(project, "Measuring and saving") as (settings, store):
        from labelthrift.shipping.export_model import write_model

        write_model(settings, store, out)
    typer.echo(f"The model is in {out}. Its README.md says how good it is, and how to use it.")


def train(
    project: ProjectId,
    out: Out,
    base: Annotated[
        str | None, typer.Option(help="The model to start from: a Hugging Face name, or a folder.")
    ] = None,
    control: Annotated[str | None, typer.Option(help="The question, if not the first.")] = None,
) -> None:
    """Fine-tune a transformer that runs without labelthrift. Repeat the command to resume."""
    from labelthrift.encoders.choice import default_base
    from labelthrift.shipping.training_plan import plan_of, question_to_train
    from labelthrift.transformer.plan import Plan
    from labelthrift.transformer.shipping import check_installed, train_into

    check_installed()
    from labelthrift.transformer.training import load_base

    settings, store = open_project(project)
    question = question_to_train(store, control)
    base = name_or_folder(base) if base else default_base(store.get().language)
    say = partial(typer.echo, err=True)
    with terminal.progress("Preparing", "Training") as advance:

        def make_plan() -> Plan:
            """Plan a new training, and say what it will learn from."""
            load_base(base, question)  # a wrong name should not cost minutes of encoding
            plan = plan_of(settings, store, question, base, partial(advance, counting="Encoding"))
            by_model = plan.provenance.labelled_by_model
            say(
                f'Training {base} for "{question.name}" on {len(plan.examples) - by_model:,} texts '
                f"labelled by people and {by_model:,} by the live model."
            )
            return plan

        request = f"--project {project} --control {question.name} --base {base}"
        outcome = train_into(out, request, make_plan, advance, say)
    typer.echo(f"The model is in {out}. Its README.md says how good it is, and how to use it.")
    _print_outcome(outcome, project)


def _print_outcome(outcome: "Outcome", project: int) -> None:
    """Compare the trained model with the live one, and say which of them to ship."""
    from labelthrift.findings import f1_text

    plan = outcome.plan
    exporting = f"`labelthrift export-model --project {project} --out FOLDER`"
    if not outcome.trained.scores:
        typer.echo(
            f"Only {len(plan.tests)} tasks could be set aside, which is too few to compare it with "
            "the live model. Label more, or score both with `labelthrift evaluate MODEL FILE`."
        )
        return
    whose = "the lead's" if plan.provenance.against_lead else "the team's"
    typer.echo(f"On {plan.provenance.tested_on} that neither trained on, against {whose} labels:")
    results = {
        "This model": outcome.trained,
        "The same in 8 bits": outcome.quantised,
        "The live model": outcome.live,
    }
    rows = [
        (name, f1_text(result.scores.f1), f"{result.speed or 0:,.0f}")
        for name, result in results.items()
        if result.scores
    ]
    terminal.print_table(("", "F1 (90% interval)", "Words a second"), rows)
    if outcome.ships_trained:
        typer.echo("Ship this one. These tasks show no real loss, and it needs no labelthrift.")
    else:
        typer.echo(
            f"Ship the live model, with {exporting}. It did better here. If you need one that runs "
            "without labelthrift, try a larger --base."
        )


def evaluate(
    model: Annotated[Path, typer.Argument(help="A folder from export-model or train.")],
    file: Annotated[Path, typer.Argument(help="Labelled texts, in any format of `simulate`.")],
    control: Annotated[
        str | None, typer.Option(help="The model's question, or the file's tag or column.")
    ] = None,
    text_key: TextKey = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on a labelled file."""
    from labelthrift.simulation import evaluation

    with terminal.progress("Reading", "Scoring") as advance:
        evaluated = evaluation.evaluate(model, file, control, text_key, advance)
    if as_json:
        typer.echo(json.dumps(_document(evaluated), indent=2))
    else:
        _print_evaluation(evaluated)


def _document(evaluation: "Evaluation") -> dict[str, object]:
    """The evaluation as the JSON that --json prints."""
    scores = evaluation.scores
    return {
        "control": evaluation.question.name,
        "f1": scores.f1.value,
        "low": scores.f1.low,
        "high": scores.f1.high,
        "precision": scores.precision,
        "recall": scores.recall,
        "labels": {
            label.label: {
                "f1": label.f1.value if label.f1 else 0.0,
                "precision": label.precision or 0.0,
                "recall": label.recall or 0.0,
                "support": label.marked,
            }
            for label in scores.labels
        },
        "confusions": [
            {"given": confusion.given, "predicted": confusion.predicted, "count": confusion.count}
            for confusion in scores.confusions
        ],
        "texts": evaluation.texts,
        "trained_on": evaluation.trained_on,
        "notes": evaluation.notes,
    }


def _print_evaluation(evaluation: "Evaluation") -> None:
    """Print the overall scores, a table of the labels, and one of the model's mistakes."""
    from labelthrift.findings import f1_text

    out = terminal.console()
    scores = evaluation.scores
    out.print(f"F1 is {f1_text(scores.f1)} on {evaluation.texts:,} texts.")
    if evaluation.trained_on:
        out.print(f"It has trained on {evaluation.trained_on:,} of them, which flatters it.")
    rows = [
        (label.label, f1_text(label.f1) if label.f1 else "", f"{label.marked:,}")
        for label in scores.labels
    ]
    terminal.print_table(("Label", "F1 (90% interval)", "In the file"), rows)
    mistakes = [
        (
            confusion.given or "nothing",
            "other bounds"
            if confusion.predicted == confusion.given
            else confusion.predicted or "nothing",
            f"{confusion.count:,}",
        )
        for confusion in scores.confusions
    ]
    terminal.print_table(("The file has", "The model gave", "Times"), mistakes)
    for note in evaluation.notes:
        out.print(f"Note: {note}", soft_wrap=True)
