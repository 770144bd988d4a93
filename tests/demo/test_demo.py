"""The demo, from its printed link to Ctrl-C."""

import os
import re
import signal
import subprocess
from pathlib import Path

import httpx
import pytest

from labelthrift.demo.processes import running
from tests.support.deployment import BIN, wait_for


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str((process / "cwd").readlink()).startswith(str(folder)):
                found.append(process.name)
        except OSError:
            continue
    return found


@pytest.mark.slow
@pytest.mark.servers
def test_the_demo_prints_a_working_login_and_ctrl_c_stops_everything(tmp_path):
    flags = ["--tasks", "100", "--job", "relations", "--midway"]
    log = tmp_path / "demo.log"
    # Settings meant for a real deployment must not reach the demo.
    env = dict(os.environ, REDIS_URL="redis://real.invalid", MODEL_DIR=str(tmp_path / "real"))
    with running([BIN / "labelthrift", "demo", *flags], env, log) as demo:
        wait_for(lambda: "Ctrl-C" in log.read_text() or demo.poll(), log.read_text, seconds=400)
        printed = dict(
            re.findall(r"^  (Open|Dashboard|Email|Password|\.) +(\S+)$", log.read_text(), re.M)
        )
        assert "generated" in log.read_text()

        with httpx.Client(base_url=httpx.URL(printed["Open"]).join("/"), timeout=60) as session:
            session.get("/user/login/")
            form = {"email": printed["Email"], "password": printed["Password"]}
            form["csrfmiddlewaretoken"] = session.cookies["csrftoken"]
            session.post("/user/login/", data=form)
            assert session.get("/api/projects/1/next/").json()["id"] != 1
        status = f". {printed['.']} && labelthrift status --project 1 --verbose"
        status = subprocess.check_output(status, shell=True, text=True)
        assert re.search("ordering.*\n +Job +relations", status, re.DOTALL)
        assert "Simulated annotator A" in httpx.get(f"{printed['Dashboard']}annotators").text

        folder = Path(printed["."]).parent
        assert len(processes_in(folder)) >= 2
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
        wait_for(lambda: not processes_in(folder), "every process to end", seconds=10)
    assert not folder.exists()
    assert not (tmp_path / "real").exists()
