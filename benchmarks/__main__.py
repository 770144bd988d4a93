"""Measure everything again, and rewrite the tables and plots of docs/benchmarks.md.

python -m benchmarks DATA_FOLDER [--quick | --only PART...]
"""

import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import (
    claims,
    commands,
    defaults,
    documents,
    encoder_speed,
    fine_tuning,
    finishing,
    head_start,
    idle,
    llm,
    paper,
    passages,
    people,
    questions,
    rival,
    scale,
    soak,
    span_stopping,
    speed,
    strategies,
    suggestions,
    whole_corpus,
)
from benchmarks.corpora import Corpora
from benchmarks.kept import kept
from benchmarks.tables import DOCS

PAGE = DOCS / "benchmarks.md"
QUICK = {
    "small-text": rival.measure,
    "baseline": speed.against_baseline,
    "live": scale.submit_to_order,
}
PARTS = QUICK | {
    "corpus": whole_corpus.hours_table,
    "audited": whole_corpus.audited_table,
    "audits": whole_corpus.repeated_audits,
    "mends": whole_corpus.crowd_table,
    "defaults": defaults.spans,
    "classes": defaults.classes,
    "encoder-speed": encoder_speed.measure,
    "crowd": people.crowd,
    "ranges": claims.ranges_table,
    "watching": claims.people_table,
    "suggestions": suggestions.as_in_the_study,
    "questions": questions.measure,
    "fine-tuning": fine_tuning.measure,
    "earlier": head_start.terms_and_earlier,
    "focus": head_start.focus,
    "strategies": strategies.standard,
    "recorded": strategies.recorded_times,
    "documents": documents.measure,
    "passages": passages.measure,
    "cut-spans": passages.cut_spans,
    "llm": llm.measure,
    "llm-weaker": llm.weaker,
    "llm-corpus": llm.corpus,
    "llm-hanging": scale.hanging_llm,
    "paper": paper.measure,
    "forecast": finishing.forecasts,
    "promise": finishing.promises,
    "looks": finishing.repeated_looks,
    "stopping": span_stopping.measure,
    "projects": scale.many_projects,
    "first-order": scale.first_order,
    "large-split": scale.large_split,
    "commands": commands.measure,
    "growth": speed.growth,
    "soak": soak.measure,
    "idle": idle.measure,
}


def main(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    only: Annotated[list[str] | None, typer.Option(help=f"Any of {', '.join(PARTS)}.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help=f"Only {', '.join(QUICK)}.")] = False,
) -> None:
    if unknown := set(only or ()) - PARTS.keys():
        raise typer.BadParameter(f"{', '.join(unknown)}: choose among {', '.join(PARTS)}")
    corpora = Corpora(data)
    for part in only or (QUICK if quick else PARTS):
        started = time.monotonic()
        table = kept(f"table {part}", partial(PARTS[part], corpora))
        print(f"{part}, {time.monotonic() - started:.0f} s\n{table}", flush=True)
        _replace_block(part, table)


def _replace_block(part: str, table: str) -> None:
    """Rewrite the part's table on the page. A part that helps no user to choose has none there."""
    opening, closing = f"<!-- {part} -->\n", "<!-- end -->"
    before, has_table, rest = PAGE.read_text(encoding="utf-8").partition(opening)
    if not has_table:
        return
    _, after = rest.split(closing, 1)
    PAGE.write_text(f"{before}{opening}{table}\n{closing}{after}", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
