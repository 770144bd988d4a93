"""The strategies for spans against random order, as `labelthrift simulate` compares them."""

from matplotlib.figure import Figure

from benchmarks.corpora import NER, Corpora
from benchmarks.kept import kept
from benchmarks.tables import DOCS, markdown
from labelthrift.simulation import findings, plots
from labelthrift.simulation.comparison import Comparison, Plan, compare
from labelthrift.simulation.replay import Pace
from labelthrift.simulation.scenario import Scenario

SECONDS = 120 * 60
BATCHES = Pace(seconds=SECONDS)
BY_THE_CLOCK = ("cost-cause", "coverage")
# Each leaves most of its pool unlabelled.
RECORDED_MINUTES = {"sciner": 20, "leoka": 600, "dutch-events": 150}


def standard(corpora: Corpora) -> str:
    plan = Plan(("entropy", "cause", *BY_THE_CLOCK), 10, BATCHES)
    results = {name: compared(f"strategies {name}", corpora.ner(name), plan) for name in NER}
    figure = Figure(figsize=(12, 7), layout="constrained")
    for column, (name, each) in zip(figure.subplots(2, len(NER)).T, results.items(), strict=True):
        plots.draw(column[0], each, "seconds")
        plots.draw(column[1], each, "labels")
        column[0].set_title(name)
    (DOCS / "strategies.svg").write_text(plots.svg(figure), encoding="utf-8")
    return as_table(results)


def recorded_times(corpora: Corpora) -> str:
    return as_table(
        {
            f"{name}, {minutes} min": compared(
                f"recorded {name}",
                corpora.timed(name),
                Plan(BY_THE_CLOCK, 10, Pace(seconds=60 * minutes)),
            )
            for name, minutes in RECORDED_MINUTES.items()
        }
    )


def compared(name: str, scenario: Scenario, plan: Plan) -> Comparison:
    runs = kept(name, lambda: compare(scenario, plan).runs)
    return Comparison(scenario, plan, plan.annotator_for(scenario), runs)


def as_table(results: dict[str, Comparison]) -> str:
    return markdown(
        ("", *findings.COLUMNS),
        (
            ("" if place else name, f"`{strategy}`", *cells)
            for name, each in results.items()
            for place, (strategy, *cells) in enumerate(findings.rows(each))
        ),
    )
