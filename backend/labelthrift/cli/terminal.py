"""Tables on standard output, and progress on standard error."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

from labelthrift.simulation import findings
from labelthrift.simulation.comparison import Comparison

PIPED_WIDTH = 120
# In a log, progress gets a line for each step of up to so many, and otherwise about so many lines.
MOST_LINES = 50
LINES = 25


def console() -> Console:
    """A console for standard output, which never takes users' text for markup."""
    plain = Console(markup=False, emoji=False, highlight=False)
    if not plain.is_terminal:
        plain.width = PIPED_WIDTH
    return plain


def print_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a table, unless it has no rows. The first column has names, and the others figures."""
    table = Table(box=box.SIMPLE, pad_edge=False)
    for place, column in enumerate(columns):
        table.add_column(column, justify="right" if place else "left", no_wrap=not place)
    for row in rows:
        table.add_row(*row)
    if rows:
        console().print(table)


@contextmanager
def progress(preparing: str, counting: str = "") -> Iterator[Callable[..., None]]:
    """Show a progress bar on standard error, or lines of progress if that is no terminal.

    It yields the function that is told how many steps are done, and how many there are. The bar's
    title is `preparing` until the first call, and then `counting`.
    """
    stderr = Console(stderr=True)
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task(preparing, total=None)

        def advance(done: int, total: int, counting: str = counting) -> None:
            bar.update(task, description=counting, completed=done, total=total)
            if not stderr.is_terminal and (total <= MOST_LINES or not done % (total // LINES)):
                stderr.out(f"{counting}: {done}/{total}", highlight=False)

        yield advance


def print_comparison(comparison: Comparison) -> None:
    """Print a simulation's warnings, tables and notes, with the recommendation last."""
    out = console()
    for warning in findings.warnings(comparison):
        out.print(f"Warning: {warning}", soft_wrap=True)
    out.print(findings.setting(comparison))
    print_table(findings.COLUMNS, findings.rows(comparison))
    print_table(*findings.question_table(comparison))
    for line in (
        *findings.focus_lines(comparison),
        *findings.passage_lines(comparison),
        *(f"Caution: {caveat}" for caveat in findings.caveats(comparison)),
        *(f"Note: {note}" for note in comparison.scenario.notes),
        findings.recommendation(comparison),
    ):
        out.print(line, soft_wrap=True)
