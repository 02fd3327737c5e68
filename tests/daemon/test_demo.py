"""The demo and `replay --serve`, as they are run: with no service, and nothing but their own output to go by."""

import json
import os
import re
import signal
import socket
import subprocess
from contextlib import contextmanager

from tests.daemon.web.support import peaking
from tests.support.deployment import QUAYCAST, http_get
from tests.support.services import wait_until


@contextmanager
def running(folder, *arguments):
    """The process, and a function that gives what it has said. Its usual port is taken."""
    log = folder / "demo.log"
    with socket.create_server(("127.0.0.1", 0)) as taken, log.open("w") as output:
        environment = os.environ | {"QUAYCAST_PORT": str(taken.getsockname()[1])}
        options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "start_new_session": True}
        # Tests that run as a background job ignore Ctrl-C, and a child would inherit that.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        with subprocess.Popen([*QUAYCAST, *arguments], env=environment, cwd=folder, **options) as process:
            try:
                yield process, log.read_text
            finally:
                process.kill()


def test_unattended_it_serves_simulated_sites_and_ends_by_itself(tmp_path):
    with running(tmp_path, "demo") as (process, said):
        url = wait_until(lambda: re.search(r"Open (http://127.0.0.1:\d+/)", said()), said)[1]
        wait_until(lambda: "simulated-port has" in said(), said)
        names = ["simulated-parcels", "simulated-terminal", "simulated-port"]
        assert json.loads(http_get(f"{url}api/sites")[1]) == {"mode": "simulated", "sites": names}

        def statuses():
            return [json.loads(http_get(f"{url}api/status?site={name}")[1]) for name in names]

        first = statuses()
        jobs = {name: job for status in first for name, job in status["jobs"].items()}
        assert jobs.keys() == {"volumes", "equipment", "complexity", "workload", "berth", "throughput"}
        assert all(job["has_published"] and not job["failure"] for job in jobs.values())
        wait_until(lambda: statuses()[0]["now"] > first[0]["now"], said, pause=0.5)
        assert process.wait(180) == 0, said()
    assert said().startswith("Everything in this demo is simulated")
    assert re.search(r"ALERT +load, hub-2, in \d+ h", said())
    assert re.search(r"simulated hours, it published .*\d node-forecasts", said())
    assert "Traceback" not in said()
    assert [path.name for path in tmp_path.iterdir()] == ["demo.log"]


def test_ctrl_c_ends_it_cleanly(tmp_path):
    with running(tmp_path, "demo", "--seconds", "600") as (process, said):
        wait_until(lambda: "simulated-parcels has" in said(), said)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 0, said()
    assert "simulated hours, it published" in said()
    assert "Traceback" not in said()


def test_a_replay_stays_on_the_page_at_its_own_clock(tmp_path):
    (tmp_path / "volumes.json").write_text(json.dumps(peaking(["hub"], days=3)))
    (tmp_path / "capacities.csv").write_text("node,capacity\nhub,300\n")
    arguments = ["volumes.json", "capacities.csv", "--serve", "--from", "2025-12-31T22:00"]
    with running(tmp_path, "replay", *arguments) as (process, said):
        url = wait_until(lambda: re.search(r"stays at (\S+)", said()), said)[1]
        status = json.loads(http_get(f"{url}api/status?site=default")[1])
        assert (status["mode"], status["now"], status["stale"]) == ("replay", "2026-01-01T00:00:00+00:00", False)
        warning = json.loads(http_get(f"{url}api/warnings")[1])["warnings"][0]
        assert (warning["subject"], warning["from"]) == ("hub", "2026-01-01T12:00:00+00:00")
        process.terminate()
        assert process.wait(60) == 0, said()
