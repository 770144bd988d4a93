"""Tables on standard output, and progress on standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread

from rich import box
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from rich.table import Table

PIPED_WIDTH = 120
# In a log, progress gets a line this often, if there is any news.
SECONDS_BETWEEN_LINES = 3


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
    columns = *Progress.get_default_columns()[:2], TimeElapsedColumn()
    has_ended = Event()
    with Progress(
        *columns,
        console=stderr,
        transient=True,
        disable=not stderr.is_terminal,
        redirect_stdout=sys.stdout.isatty(),  # What goes to a pipe must stay in it.
    ) as bar:
        task = bar.add_task(preparing, total=None)

        def advance(done: int, total: int, counting: str = counting) -> None:
            description = f"{counting}: {done}/{total}"
            bar.update(task, description=description, completed=done, total=total)

        def log() -> None:
            logged = ""
            while not has_ended.wait(SECONDS_BETWEEN_LINES):
                if (line := bar.tasks[0].description) != logged:
                    stderr.out(line, highlight=False)
                logged = line

        if not stderr.is_terminal:
            Thread(target=log).start()
        try:
            yield advance
        finally:
            has_ended.set()
