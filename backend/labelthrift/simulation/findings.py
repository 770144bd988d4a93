"""A comparison in words: what was run, what it shows, and what it cannot show."""

from collections.abc import Iterator
from dataclasses import asdict
from math import isinf
from statistics import fmean

import numpy as np

from labelthrift.core.scores import MARKED
from labelthrift.core.selections import NONE
from labelthrift.findings import hours_text, say
from labelthrift.labelstudio.data_notes import guessing_warning
from labelthrift.learners.registry import learner_for
from labelthrift.simulation.comparison import Comparison
from labelthrift.simulation.curves import FEWEST_PAIRS, SIGNIFICANT, paired_p, time_saved
from labelthrift.strategies.registry import RANDOM, chosen

# Once random order labels this much of the pool, every order ends up with much the same tasks.
LARGE_SHARE = 0.25
FEWEST_TEST_LABELS = 100
COLUMNS = ("Strategy", "ALC", "Final F1", "Time saved", "Above random", "Wilcoxon p")


def setting(comparison: Comparison) -> str:
    """Say what was simulated: the pool, the annotator and the time."""
    scenario = comparison.scenario
    encoder = scenario.recipe.encoder
    return (
        f"A pool of {len(scenario.splits[0].gold):,} {scenario.unit}, labelled for "
        f"{hours_text(comparison.seconds / 3600)} by {comparison.annotator.description}. "
        f"Language: {scenario.recipe.language}. Encoder: {encoder.name if encoder else NONE}."
    )


def rows(comparison: Comparison) -> list[list[str]]:
    """A row of `COLUMNS` for each strategy."""
    runs = len(comparison.runs[RANDOM])
    table = []
    for strategy, summary in comparison.summaries.items():
        saved = "not reached" if summary.time_saved is None else f"{summary.time_saved:.0%}"
        p_text = "no difference" if summary.p_value is None else f"{summary.p_value:.3f}"
        against = [""] * 3 if strategy == RANDOM else [saved, f"{summary.wins} of {runs}", p_text]
        table.append([strategy, f"{summary.alc:.3f}", f"{summary.final_f1:.3f}", *against])
    return table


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


def remarks(comparison: Comparison) -> Iterator[str]:
    """Yield what a reader of the table should know, and any figures of --focus or --passages."""
    yield from (*warnings(comparison), *caveats(comparison), *comparison.scenario.notes)
    for strategy, summary in comparison.summaries.items():
        for label, outcome in summary.focus.items():
            yield (
                f'{strategy} ends with {outcome["examples"]:,.0f} examples of "{label}", '
                f"at F1 {outcome['f1']:.3f}."
            )
        if whole := comparison.whole:
            saved = time_saved(comparison.curves(strategy), whole.curves(strategy), whole.seconds)
            code = "passages-lose" if saved is None else "passages-save"
            yield say(code, strategy=strategy, share=1 - (saved or 0))


def recommendation(comparison: Comparison) -> str:
    """What to choose, in one sentence."""
    summaries = comparison.summaries
    default = chosen(None, comparison.scenario.job)
    keep = f"Keep the default, {default}"
    if len(comparison.runs[RANDOM]) < FEWEST_PAIRS:
        return f"{keep}, for now: it takes --seeds {FEWEST_PAIRS} to tell strategies apart."
    best = max(summaries, key=lambda name: summaries[name].alc)
    if best == default and _is_significant(summaries[best].p_value):
        return f"{keep}: it clearly beats random order."
    if default not in summaries:
        return f"{best} has the highest ALC. Add --strategy {default} to compare the default."
    if _is_significant(paired_p(comparison.alcs(best), comparison.alcs(default))):
        return f"Choose --strategy {best}: it clearly beats the default."
    return f"{keep}: no other strategy is clearly better on this data."


def _is_significant(p_value: float | None) -> bool:
    return p_value is not None and p_value < SIGNIFICANT


def caveats(comparison: Comparison) -> Iterator[str]:
    """Yield each reason to doubt the comparison, with any remedy."""
    scenario = comparison.scenario
    at_random = comparison.runs[RANDOM]
    if len(at_random) < FEWEST_PAIRS:
        yield f"There are too few seeds: the Wilcoxon test needs {FEWEST_PAIRS}. Raise --seeds."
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
