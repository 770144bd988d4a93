"""Run a script on an earlier release, with its own benchmarks and the packages installed here."""

import json
import os
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import Corpora

RELEASE = "d6541e4"
OPENING = """
import json, sys, tempfile
from pathlib import Path
from benchmarks import pools, scale, speed
from benchmarks.corpora import Corpora
corpora, folder = Corpora(Path(sys.argv[1])), Path(tempfile.mkdtemp(dir="."))
labelled, others = pools.labelled(corpora, speed.LABELLED), pools.pool(corpora, speed.SMALL)
"""
WARM_ROUND = """
cached = speed.Cached(folder / "pool.npz")
cached.add([each.text for each in (*labelled, *others)])
work = [each.annotation(task) for task, each in enumerate(labelled)]
result = speed.warm_round(cached, work, speed.replace(speed.SPANS, strategy="coverage"))
"""
LIVE = """
with (
    scale.running_postgres() as url,
    scale.StudioServer(folder.resolve(), **scale.studio_variables(url)) as server,
    scale.trial(scale.StudioApi(server), labelled, others) as trial,
):
    result = trial.row()
"""


def on_release(script: str, corpora: Corpora) -> object:
    """The script's `result`."""
    packed = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    with TemporaryDirectory() as folder, tarfile.open(fileobj=BytesIO(packed)) as archive:
        archive.extractall(folder, filter="data")
        whole = f"{OPENING}{script}print(json.dumps(result))"
        printed = subprocess.check_output(
            [sys.executable, "-c", whole, corpora.folder.resolve()],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": f"{folder}/backend{os.pathsep}{folder}"},
        )
    return json.loads(printed.splitlines()[-1])
