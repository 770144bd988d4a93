"""The commands that work on files, and need no Label Studio."""

import json
import os
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Annotated, Literal

import typer

from labelthrift.cli.option_flags import AsJson, TextKey
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.language import detect_language
from labelthrift.core.questions import TaskType
from labelthrift.core.selections import AUTO, NONE
from labelthrift.options import OPTIONS, ProjectOptions
from labelthrift.simulation.annotators import ANNOTATORS
from labelthrift.strategies.registry import STRATEGIES, chosen, fitting

Language = Annotated[str, typer.Option(help="A spaCy code such as nl, or auto.")]


def simulate(
    train: Annotated[
        Path,
        typer.Argument(
            help="CoNLL, CoNLL-U, CSV, Excel, JSONL, a DocBin or a Label Studio export."
        ),
    ],
    test: Annotated[Path | None, typer.Option(help="A file to measure F1 on.")] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, max=100, help="Cross-validate, in place of --test.")
    ] = None,
    job: Annotated[TaskType | None, typer.Option(help="Overrules what the file suggests.")] = None,
    label: Annotated[str | None, typer.Option(help="Learn only this class.")] = None,
    strategy: Annotated[
        list[str] | None, typer.Option(help=f"Repeat it for several of {', '.join(STRATEGIES)}.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=1000, help="Runs of each strategy.")] = 6,
    minutes: Annotated[float | None, typer.Option(help="The budget, usually 120.")] = None,
    labels: Annotated[int | None, typer.Option(min=1, help="A budget in labels instead.")] = None,
    corpus_f1: Annotated[
        str | None,
        typer.Option(
            help="In place of a budget: say what it costs to bring all labels to this F1."
        ),
    ] = None,
    features: Annotated[Literal["tfidf", "binary"], typer.Option(help="For choices.")] = "tfidf",
    control_share: Annotated[
        float | None,
        typer.Option(help="The part served at random: 0.1 with --live or suggestions."),
    ] = None,
    batch: Annotated[int, typer.Option(min=1, help="Labels between points of a curve.")] = 20,
    live: Annotated[
        bool, typer.Option("--live", help="Refit after each annotation, one task behind. Slow.")
    ] = False,
    whole_tasks: Annotated[
        bool, typer.Option("--whole-tasks", help="Choose tasks, and not single spans or pairs.")
    ] = False,
    passages: Annotated[
        bool, typer.Option("--passages", help="Split the documents, and compare with whole ones.")
    ] = False,
    per_second: Annotated[
        bool, typer.Option(help="Have closest-init-pa divide by seconds.")
    ] = False,
    annotator: Annotated[str | None, typer.Option(help=f"One of {', '.join(ANNOTATORS)}.")] = None,
    pre_annotate: Annotated[
        str, typer.Option(help="Give the simulated annotators suggestions: auto, on or off.")
    ] = "off",
    encoder: Annotated[str, typer.Option(help=OPTIONS["encoder"].help)] = AUTO,
    earlier: Annotated[Path | None, typer.Option(help=OPTIONS["earlier"].help)] = None,
    terms: Annotated[Path | None, typer.Option(help=OPTIONS["terms"].help)] = None,
    learn_from: Annotated[str | None, typer.Option(help=OPTIONS["learn_from"].help)] = None,
    focus: Annotated[list[str] | None, typer.Option(help=OPTIONS["focus"].help)] = None,
    language: Language = AUTO,
    control: Annotated[
        str | None, typer.Option(help="Learn only these tags, or this column.")
    ] = None,
    text_key: TextKey = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Replay labelled data, to see which strategy would have saved time."""
    _refuse_both(test=test, folds=folds)
    _refuse_both(minutes=minutes, labels=labels)
    for flag, value in {
        "minutes": minutes,
        "labels": labels,
        "folds": folds,
        "report": report,
    }.items():
        _refuse_both(**{"corpus-f1": corpus_f1, flag: value})
    if minutes is not None and not 0 < minutes < inf:
        raise LabelthriftError(f"--minutes cannot be {minutes:g}. Give a number above 0.")
    if annotator not in (None, *ANNOTATORS):
        raise LabelthriftError(f"Give --annotator one of {', '.join(ANNOTATORS)}.")
    if report is not None:
        _check_writable(report, train, test, earlier, terms)
    # A plain comparison serves no controls. Elsewhere None leaves the usual share.
    if control_share is None and not (live or corpus_f1) and pre_annotate == "off":
        control_share = 0
    options = ProjectOptions().changed(
        {
            "control_share": control_share,
            "corpus_f1": corpus_f1,
            "language": language,
            "encoder": encoder,
            "per_second": per_second,
            "pre_annotate": pre_annotate,
        }
    )

    # The flags are valid, so now the slow imports are worth their time.
    from joblib import cpu_count

    from labelthrift.cli import terminal
    from labelthrift.encoders.choice import choose_encoder
    from labelthrift.encoders.encoder import load_encoder
    from labelthrift.encoders.hub import EncoderError
    from labelthrift.files.reader import read_dataset
    from labelthrift.files.uploads import read_upload
    from labelthrift.labelstudio.layout import Layout
    from labelthrift.simulation import findings
    from labelthrift.simulation.comparison import Plan, compare
    from labelthrift.simulation.goal_cost import goal_cost, goal_lines
    from labelthrift.simulation.replay import Pace
    from labelthrift.simulation.scenario import Scenario, Setup

    # Read the files, whose job decides which strategies can be run.
    dataset = read_dataset(train, job, control, text_key)
    layout = Layout(dataset.sources, tuple(question.name for question in dataset.questions))
    files = {"earlier": earlier, "terms": terms}
    uploads = tuple(read_upload(option, path, layout) for option, path in files.items() if path)
    possible = fitting(dataset.job)
    goal = options.corpus_f1
    strategies = [
        chosen(None if name == AUTO else name, dataset.job)
        for name in strategy or ([AUTO] if goal else possible)
    ]
    if unfit := [name for name in strategies if name not in possible]:
        raise LabelthriftError(
            f"The strategy {unfit[0]} does not fit a {dataset.job} job. Give --strategy one of "
            f"{', '.join(possible)}, or give another --job."
        )
    options.check_fit(dataset.job)
    # A test file is read as the same job, unless there are several questions.
    job = job if dataset.questions[1:] else dataset.job
    test_set = (
        read_dataset(test, job, control, text_key, is_test=True) if test and not goal else None
    )
    language = options.language or detect_language(dataset.texts.values())
    setup = Setup(
        label,
        folds,
        binary=features == "binary",
        whole_tasks=whole_tasks or bool(goal),
        language=language,
        uploads=uploads,
        learn_from=learn_from,
        focus=tuple(focus or ()),
        holds_out=not goal,
    )
    pace = Pace(batch, live, 60 * (minutes or inf), labels or inf)
    suggest = options.suggest(dataset.job, has_theirs=False)
    plan = Plan(strategies, seeds, pace, annotator, options.control_share, per_second, suggest)
    with terminal.progress("Indexing the texts", "Encoding") as advance:
        encode = None
        # `auto` leaves the encoder out of a run with the paper's own features.
        if options.encoder != NONE and not (setup.binary and options.encoder == AUTO):
            try:
                model = load_encoder(
                    choose_encoder(options.encoder, language, dataset.job), cpu_count()
                )
                encode = partial(model.added_to, known={}, progress=advance)
            except EncoderError as error:
                if options.encoder != AUTO:
                    raise
                dataset = replace(dataset, notes=(*dataset.notes, f"No encoder is used. {error}"))
        scenario = Scenario.build(dataset, test_set, replace(setup, passages=passages), encode)
        whole = Scenario.build(dataset, test_set, setup, encode) if passages else None
    if goal:
        with terminal.progress("Starting", "Simulating") as advance:
            costs = goal_cost(scenario, plan, goal, advance, whole)
        typer.echo(json.dumps(costs) if as_json else "\n".join(goal_lines(costs)))
        return
    with terminal.progress("Starting", "Simulating") as advance:
        comparison = compare(scenario, plan, advance, whole)
    if as_json:
        typer.echo(json.dumps(findings.document(comparison)))
    else:
        terminal.console().print(findings.setting(comparison))
        terminal.print_table(findings.COLUMNS, findings.rows(comparison))
        typer.echo("\n".join(findings.remarks(comparison)))
        typer.echo(findings.recommendation(comparison))
    if report is not None:
        from labelthrift.simulation.report import report_html

        report.write_text(report_html(comparison, train.name), encoding="utf-8", errors="replace")
        typer.echo(f"The report is in {report}.", err=True)


def cost(
    export: Annotated[Path, typer.Argument(help="A Label Studio export: JSON, JSON-MIN or CSV.")],
    language: Language = AUTO,
    text_key: TextKey = None,
    as_json: AsJson = False,
) -> None:
    """Say where the time of an export went, and how long the unlabelled rest will take."""
    from labelthrift.cli import terminal
    from labelthrift.cli.cost_text import print_cost
    from labelthrift.files.reader import read_export
    from labelthrift.simulation.cost_study import CostStudy

    given_language = ProjectOptions().changed({"language": language}).language
    opened = read_export(export, text_key)
    language = given_language or detect_language(opened.texts.values())
    with terminal.progress("Fitting the time models"):
        figures = CostStudy(opened, language).cost()
    if as_json:
        typer.echo(json.dumps(figures, indent=2))
    else:
        print_cost(figures)


def _refuse_both(**flags: object) -> None:
    """Refuse two flags that exclude each other, if both were given."""
    if None not in flags.values():
        raise LabelthriftError(f"Give either --{' or --'.join(flags)}, not both.")


def _check_writable(report: Path, *inputs: Path | None) -> None:
    """Refuse a report that cannot be written now, and not after runs that take minutes."""
    if report.resolve() in [path.resolve() for path in inputs if path]:
        raise LabelthriftError(f"The report would overwrite {report}. Give --report another name.")
    target = report if report.exists() else report.parent
    if report.is_dir() or not report.parent.is_dir() or not os.access(target, os.W_OK):
        raise LabelthriftError(
            f"The report cannot be written to {report}. Give --report a file in a folder that "
            "exists and that you may write to."
        )
