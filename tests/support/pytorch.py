"""Run Python where PyTorch is installed. The tests' own environment is the plain install."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from tests.support.team import SMALL_ENCODER

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".venv/torch/bin/python"


@pytest.fixture(scope="session")
def with_torch():
    assert PYTHON.exists(), "PyTorch is not installed. `make test` installs it."

    def run(*arguments, cwd=ROOT, env=os.environ, exit_code=0):
        variables = {**env, "OMP_NUM_THREADS": "1", "PYTHONPATH": f"{ROOT}/backend:{ROOT}"}
        command = [PYTHON, *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
        assert done.returncode == exit_code, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    """The first layer of a real encoder, which trains in seconds."""
    folder = tmp_path_factory.mktemp("base")
    for name in ("model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        (folder / name).symlink_to(hf_hub_download(SMALL_ENCODER, name))
    config = json.loads(Path(hf_hub_download(SMALL_ENCODER, "config.json")).read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 1}))
    return folder
