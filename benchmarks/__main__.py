"""Measure everything again, and rewrite the tables and plots of docs/benchmarks.md.

python -m benchmarks DATA_FOLDER [--only PART]...
"""

import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import (
    default_live,
    defaults,
    fine_tuning,
    finishing,
    head_start,
    idle,
    live,
    paper,
    publishing,
    questions,
    savings,
    scale,
    soak,
    span_stopping,
    speed,
    strategies,
    time_models,
    under_way,
    whole_tasks,
)
from benchmarks.corpora import Corpora
from benchmarks.tables import DOCS

PAGE = DOCS / "benchmarks.md"
PARTS = {
    "defaults": defaults.spans,
    "classes": defaults.classes,
    "evidence": head_start.evidence,
    "earlier": head_start.terms_and_earlier,
    "focus": head_start.focus,
    "forecast": finishing.forecasts,
    "promise": finishing.promises,
    "questions": questions.measure,
    "fine-tuning": fine_tuning.measure,
    "default-live": default_live.measure,
    "strategies": strategies.standard,
    "as-live": strategies.as_live,
    "annotators": strategies.other_annotators,
    "recorded": strategies.recorded_times,
    "time-models": time_models.measure,
    "savings": savings.measure,
    "studio": live.measure,
    "publishing": publishing.measure,
    "paper": paper.measure,
    "whole-tasks": whole_tasks.measure,
    "stopping": span_stopping.measure,
    "documents": under_way.documents,
    "re-check": under_way.recheck,
    "joining": under_way.joining,
    "soak": soak.measure,
    "idle": idle.measure,
    "baseline": speed.against_baseline,
    "growth": speed.growth,
    "training-limit": speed.training_limit,
    "scale": scale.measure,
}


def main(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    only: Annotated[list[str] | None, typer.Option(help=f"Any of {', '.join(PARTS)}.")] = None,
) -> None:
    if unknown := set(only or ()) - PARTS.keys():
        raise typer.BadParameter(f"{', '.join(unknown)}: choose among {', '.join(PARTS)}")
    corpora = Corpora(data)
    for part in only or PARTS:
        started = time.monotonic()
        table = PARTS[part](corpora)
        print(f"{part}, {time.monotonic() - started:.0f} s\n{table}", flush=True)
        _replace_block(part, table)


def _replace_block(part: str, table: str) -> None:
    opening, closing = f"<!-- {part} -->\n", "<!-- end -->"
    before, rest = PAGE.read_text(encoding="utf-8").split(opening)
    _, after = rest.split(closing, 1)
    PAGE.write_text(f"{before}{opening}{table}\n{closing}{after}", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
