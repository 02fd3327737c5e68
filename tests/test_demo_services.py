"""`scripts/demo --services`, after its installs."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support.deployment import http_get
from tests.support.services import wait_until

ROOT = Path(__file__).parents[1]


@contextmanager
def demo(folder, *options):
    """In a session of its own, as at a terminal. On leaving, it must have ended and left nothing."""
    (folder / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(folder / "tmp"), "QUAYCAST_TOPIC_PREFIX": "of-another-deployment."}
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "scripts.demo_services", "--services", *options],
            cwd=ROOT,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def printed(pattern):
        has_ended, text = process.poll() is not None, (folder / "output").read_text()
        found = re.search(pattern, text)
        assert found or not has_ended, text
        return found and found[1]

    def is_running(other):
        with suppress(ProcessLookupError, psutil.NoSuchProcess):
            return os.getsid(other.pid) == process.pid and other.status() != psutil.STATUS_ZOMBIE

    try:
        yield process, lambda pattern: wait_until(lambda: printed(pattern), pattern, 600)
        assert process.wait(60) == 0, (folder / "output").read_text()
        wait_until(lambda: not any(map(is_running, psutil.process_iter())), "its processes to end", 30)
        assert "Traceback" not in (folder / "output").read_text()
        assert list((folder / "tmp").glob("quaycast-demo-*")) == []
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_the_page_and_the_tail_command_show_forecasts_until_ctrl_c(tmp_path):
    with demo(tmp_path) as (process, printed):
        assert "simulated-parcels" in http_get(printed(r"Open (\S+)\n") + "/api/sites")[1]
        tail = [*shlex.split(printed(r"(.* tail .*)\n")), "--limit", "1"]
        assert json.loads(subprocess.check_output(tail, timeout=120))["site"].startswith("simulated-")
        os.killpg(process.pid, signal.SIGINT)


def test_it_can_be_stopped_while_it_starts(tmp_path):
    with demo(tmp_path) as (process, printed):
        folder = Path(printed(r"logs are in (\S+)\.\n"))
        wait_until((folder / "kafka/node-1/log").exists, "the broker's start")
        wait_until(psutil.Process(process.pid).children, "the broker's process")
        process.terminate()


@pytest.mark.slow
def test_it_ends_by_itself_after_the_seconds_given(tmp_path):
    with demo(tmp_path, "--seconds", "1") as (_, printed):
        assert printed(r"It ends in (\d+) seconds") == "1"
