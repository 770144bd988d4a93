"""Files with several questions, as `simulate` takes them."""

import json
import subprocess
from functools import partial

from benchmarks.corpora import Corpora
from benchmarks.kept import kept
from benchmarks.tables import markdown
from tests.support.deployment import BIN

CASES = {
    "dutch-events, 120 min": "timed/dutch-events.json --minutes 120",
    "leoka, 600 min": "timed/leoka.json --minutes 600",
}


def measure(corpora: Corpora) -> str:
    rows = []
    for name, arguments in CASES.items():
        found = kept(f"questions {name}", partial(_simulate, corpora, arguments))
        arms = found["baseline"], found["summary"]["coverage"]
        for place, question in enumerate(arms[0]["questions"]):
            figures = (arm["questions"].get(question, arm) for arm in arms)
            cells = (f"{each['alc']:.3f} / {each['final_f1']:.3f}" for each in figures)
            rows.append(("" if place else name, question, *cells))
    return markdown(("ALC / final F1", "Question", "`random`", "`coverage`"), rows)


def _simulate(corpora: Corpora, arguments: str) -> dict:
    command = [BIN / "labelthrift", "simulate", "--json", "--strategy", "coverage"]
    return json.loads(subprocess.check_output([*command, *arguments.split()], cwd=corpora.folder))
