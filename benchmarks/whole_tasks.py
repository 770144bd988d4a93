"""What a queue gives on the SVM jobs: whole tasks, all classes at once, and controls."""

from dataclasses import replace

from benchmarks.corpora import Corpora
from benchmarks.tables import markdown
from labelthrift.core.questions import Job
from labelthrift.offline.simulation import findings
from labelthrift.offline.simulation.comparison import Plan, compare
from labelthrift.offline.simulation.replay import Pace

SEEDS = 3


def measure(corpora: Corpora) -> str:
    minutes = {
        "AIMed": (corpora.aimed(whole_tasks=True), 80),
        "JNLPBA": (corpora.ner("jnlpba", Job.TYPING, whole_tasks=True), 400),
        "Ohsumed": (corpora.ohsumed(), 1200),
    }
    rows = []
    for name, (scenario, budget) in minutes.items():
        plan = Plan(["closest-init-pa"], SEEDS, Pace(seconds=60 * budget), control_share=0.1)
        at_random, closest = findings.rows(compare(scenario, plan))
        _, per_second = findings.rows(compare(scenario, replace(plan, per_second=True)))
        rows += [
            (f"{name}, {budget:,} min", "`random`", *at_random[1:5]),
            ("", "`closest-init-pa`", *closest[1:5]),
            ("", "with `--per-second`", *per_second[1:5]),
        ]
    return markdown(("", *findings.COLUMNS[:5]), rows)
