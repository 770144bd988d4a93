"""A comparison in words: what was run, what it shows, and what it cannot show."""

from collections.abc import Iterator
from dataclasses import asdict
from math import isinf
from statistics import fmean

import numpy as np

from labelthrift.core.scores import MARKED
from labelthrift.core.selections import NONE
from labelthrift.findings import say
from labelthrift.labelstudio.data_notes import guessing_warning
from labelthrift.learners.registry import learner_for
from labelthrift.simulation.comparison import Comparison
from labelthrift.simulation.curves import FEWEST_PAIRS, SIGNIFICANT, paired_p, time_saved
from labelthrift.strategies.registry import RANDOM, chosen
from labelthrift.suggestions.records import Suggest

# Once random order labels this much of the pool, every order ends up with much the same tasks.
LARGE_SHARE = 0.25
FEWEST_TEST_LABELS = 100
COLUMNS = (
    "Strategy",
    "ALC",
    "Final F1",
    "Time saved",
    "Above random",
    "Wilcoxon p",
    "Stop advised",
)


def setting(comparison: Comparison) -> str:
    """Say what was simulated: the pool, the annotator, the budget and the test."""
    scenario = comparison.scenario
    plan = comparison.plan
    pace = plan.pace
    encoder = scenario.recipe.encoder
    folds = len(scenario.splits)
    pool = fmean(len(split.gold) for split in scenario.splits)
    budget = f"{pace.labels:,} labels" if isinf(pace.seconds) else duration(pace.seconds)
    tests = f"{folds} folds" if folds > 1 else "the test file"
    asked = f"A {scenario.job} job"
    suggestions = "" if plan.suggest is Suggest.NONE else ", with suggestions"
    if len(scenario.questions) > 1:
        asked = f"{len(scenario.questions)} questions, whose F1s are averaged,"
    if scenario.rotating:
        tests = "a fifth that each seed holds out"
    return (
        f"{asked} on a pool of {pool:,.0f} {scenario.unit}, by "
        f"{comparison.annotator.description}{suggestions}. Up to {budget}, "
        f"{'a round per annotation' if pace.live else f'in batches of {pace.batch}'}, "
        f"{f'{plan.control_share:.0%}' if plan.control_share else 'no'} controls, "
        f"{plan.seeds} {'seeds' if plan.seeds > 1 else 'seed'}, tested on {tests}. "
        f"Language: {scenario.recipe.language}. "
        f"Encoder: {encoder.name if encoder else NONE}."
    )


def rows(comparison: Comparison) -> list[list[str]]:
    """A row of `COLUMNS` for each strategy."""
    runs = len(comparison.runs[RANDOM])
    table = []
    for strategy, summary in comparison.summaries.items():
        saved = "not reached" if summary.time_saved is None else f"{summary.time_saved:.0%}"
        p_text = "no difference"
        if summary.p_value is not None:
            p_text = "< 0.001" if summary.p_value < 0.001 else f"{summary.p_value:.3f}"
        against = ["", "", ""]
        if strategy != RANDOM:
            against = [saved, f"{summary.wins} of {runs}", p_text]
        stopped = "no"
        if stop := summary.stop:
            stopped = f"{summary.stops} of {runs}, at {duration(stop.seconds)}, F1 {stop.f1:.3f}"
        table.append([strategy, f"{summary.alc:.3f}", f"{summary.final_f1:.3f}", *against, stopped])
    return table


def question_table(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """The columns, and a row for each question if there are several."""
    summaries = comparison.summaries
    cell = "{alc:.3f} / {final_f1:.3f}".format_map
    return ["ALC / final F1 of", *summaries], [
        [name, *(cell(summary.questions[name]) for summary in summaries.values())]
        for name in summaries[RANDOM].questions
    ]


def warnings(comparison: Comparison) -> list[str]:
    """The file's warnings, and one for each model that guesses in most of the random runs."""
    at_random = comparison.runs[RANDOM]
    return [
        *comparison.scenario.warnings,
        *(
            guessing_warning(question).text
            for question in comparison.scenario.questions
            if 2 * sum(question in run.guessing for run in at_random) > len(at_random)
        ),
    ]


def focus_lines(comparison: Comparison) -> Iterator[str]:
    """Say how each strategy did on each label that --focus names."""
    for strategy, summary in comparison.summaries.items():
        for label, outcome in summary.focus.items():
            yield (
                f'{strategy} ends with {outcome["examples"]:,.0f} examples of "{label}", '
                f"at F1 {outcome['f1']:.3f}."
            )


def passage_lines(comparison: Comparison) -> Iterator[str]:
    """Say of each strategy how much time passages save against whole documents."""
    if whole := comparison.whole:
        for strategy in comparison.runs:
            saved = time_saved(comparison.curves(strategy), whole.curves(strategy), whole.seconds)
            code = "passages-lose" if saved is None else "passages-save"
            yield say(code, strategy=strategy, share=1 - (saved or 0))


def recommendation(comparison: Comparison) -> str:
    """What to choose, in one sentence."""
    summaries = comparison.summaries
    default = chosen(None, comparison.scenario.job)
    if not (others := [name for name in summaries if name != RANDOM]):
        return "Only random order was run, so leave out --strategy to compare it with the others."
    clear = [name for name in others if _is_significant(summaries[name].p_value)]
    ahead = [name for name in others if summaries[name].alc > summaries[RANDOM].alc]
    winners = [name for name in clear if name in ahead]
    best = max(winners or others, key=lambda name: summaries[name].alc)
    keep = f"Keep the default, {default}"
    if len(comparison.runs[RANDOM]) < FEWEST_PAIRS:
        lead = f"{best} looks best" if ahead else "no strategy is ahead of random order"
        return f"{keep}, for now: {lead}, but it takes --seeds {FEWEST_PAIRS} to be sure."
    if not winners and clear == others:
        return "Choose --strategy random: every other strategy learned more slowly on this data."
    if not winners:
        return f"{keep}: no strategy is clearly better than random order on this data."
    if default not in summaries:
        return (
            f"{best} clearly beats random order. Add --strategy {default} to compare the default."
        )
    if best == default:
        return f"{keep}: it clearly beats random order."
    if _is_significant(paired_p(comparison.alcs(best), comparison.alcs(default))):
        return f"Choose --strategy {best}: it clearly beats random order."
    return f"{keep}: {best} beats random order, but not clearly the default."


def _is_significant(p_value: float | None) -> bool:
    return p_value is not None and p_value < SIGNIFICANT


def caveats(comparison: Comparison) -> Iterator[str]:
    """Yield each reason to doubt the comparison, with any remedy."""
    scenario = comparison.scenario
    at_random = comparison.runs[RANDOM]
    if len(at_random) < FEWEST_PAIRS:
        yield (
            "There are too few seeds to tell strategies apart: the Wilcoxon test needs "
            f"{FEWEST_PAIRS} runs of each, and has {len(at_random)}. Raise --seeds."
        )
    share = fmean(
        len(run.selected) / max(len(scenario.splits[run.fold].gold), 1) for run in at_random
    )
    if share > LARGE_SHARE:
        yield (
            f"The pool is too small to tell strategies apart well: random order labels {share:.0%} "
            "of it, which leaves little to choose. Lower the budget, or use a larger file."
        )
    if untrained := sum(not run.past_warm_up for run in at_random):
        yield (
            f"{untrained} of {len(at_random)} runs ended in the random warm-up, before a model "
            "chose anything. Raise the budget, or use a larger file."
        )
    # The question with the fewest answers to find has the roughest F1.
    marked = [split.test.match_counts(())[..., MARKED].sum(axis=1) for split in scenario.splits]
    if (fewest := np.min(marked)) < FEWEST_TEST_LABELS:
        yield f"A test set holds only {fewest} labels to find, so F1 is rough. Use a larger one."
    if isinf(comparison.plan.pace.seconds):
        yield "Equal labels give the strategies unequal time. To compare time, give --minutes."
    if len(scenario.splits) > 1 and len(at_random) >= FEWEST_PAIRS:
        yield "The runs share most of their data, so the p-values are somewhat too small."


def document(comparison: Comparison) -> dict[str, object]:
    """The comparison for --json. Random order is among the runs only if it was asked for."""
    asked = dict.fromkeys(comparison.plan.strategies)
    recipe = comparison.scenario.recipe
    keys = ("strategy", "seed", "fold", "selected", "curve", "stop")
    runs = (asdict(run) for strategy in asked for run in comparison.runs[strategy])
    return {
        "job": comparison.scenario.job,
        "learner": learner_for(recipe).name,
        "encoder": recipe.encoder and recipe.encoder.name,
        "runs": [{key: run[key] for key in keys} for run in runs],
        "summary": {strategy: asdict(comparison.summaries[strategy]) for strategy in asked},
        "baseline": asdict(comparison.summaries[RANDOM]),
        "whole_documents": comparison.whole and document(comparison.whole),
        "recommendation": recommendation(comparison),
        "caveats": list(caveats(comparison)),
        "warnings": warnings(comparison),
        "notes": [*warnings(comparison), *comparison.scenario.notes],
        "questions": [
            {"control": question.name, "job": question.job, "labels": question.labels}
            for question in comparison.scenario.questions
        ],
    }


def duration(seconds: float) -> str:
    """Word a time in seconds, minutes or hours, whichever suits its length."""
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:,.0f} min" if seconds < 5 * 3600 else f"{seconds / 3600:,.1f} h"
