"""The default on a large project in a real Label Studio, and the same without an encoder."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from benchmarks import pools, scale
from benchmarks.corpora import Corpora
from benchmarks.defaults import PLAIN
from benchmarks.speed import LABELLED, SMALL
from benchmarks.tables import markdown
from tests.support.deployment import PAPERS_METHODS, descendants
from tests.support.postgres import running_postgres, studio_variables
from tests.support.studio_api import StudioApi
from tests.support.studio_server import StudioServer


def measure(corpora: Corpora) -> str:
    sentences = pools.labelled(corpora, LABELLED), pools.pool(corpora, SMALL)
    with (
        TemporaryDirectory() as folder,
        running_postgres() as url,
        StudioServer(Path(folder), **studio_variables(url)) as server,
        scale.trial(StudioApi(server), *sentences, ("--encoder", PLAIN)) as it,
        ThreadPoolExecutor(1) as watcher,
    ):
        backend, project, is_over = it.backend, it.project, Event()
        connected = time.monotonic() - it.first_order
        peak = watcher.submit(_peak_gib, backend.worker.pid, is_over)
        try:
            print(f"First order after {it.first_order:.0f} s", flush=True)
            backend.settled(project, scale.LONGEST_WAIT, encoder=PLAIN)
            in_use = time.monotonic() - connected
            encoded = backend.settled(project, scale.LONGEST_WAIT, encoding=False)["encoded"]
            finished = time.monotonic() - connected
            rows = [("the default, once encoded", *it.row()[1:])]
        finally:
            is_over.set()
        backend.configure(project, *PAPERS_METHODS)
        rows.append(("`--encoder none --strategy cost-cause`", *it.row()[1:]))
    return (
        f"{markdown(('Seconds', *scale.COLUMNS[1:]), rows)}\n\nThe first order came "
        f"{it.first_order:.0f} s after `connect`, and the first by encoder after {in_use:.0f} s. "
        f"The working set of {encoded:,} tasks was encoded after {finished / 60:.0f} minutes. The "
        f"worker's processes together peaked at {peak.result():.1f} GiB."
    )


def _peak_gib(worker: int, is_over: Event) -> float:
    """Pages that the processes share are counted once."""
    peak = 0
    while not is_over.wait(1):
        total = 0
        for pid in (worker, *descendants(worker)):
            with suppress(OSError, TypeError):  # it has just ended
                total += int(
                    re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]
                )
        peak = max(peak, total)
    return peak / 2**20
