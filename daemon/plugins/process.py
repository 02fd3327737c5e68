"""One plug-in's process, seen from outside: started, asked within a limit of time, and killed."""

import errno
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

import msgspec

from ..worker.memory_guard import PLUGIN_RESERVE_BYTES, MemoryGuard
from .replies import Reply

log = logging.getLogger(__name__)

_LONGEST_LINE = 500
_OUTPUT_SECONDS = 1
_DECODER = msgspec.msgpack.Decoder(Reply)


class ProcessLostError(Exception):
    """The process hung, swelled or died, and is gone."""


class PluginProcess:
    """A plain subprocess, as `multiprocessing` would run the user's script again, and refuses the trainer a child."""

    def __init__(self, name: str, target: str, most_megabytes: int) -> None:
        self._name, self._most_megabytes, self._last_line = name, most_megabytes, ""
        self._is_overdue = False
        self._connection, theirs = multiprocessing.Pipe()
        # The settings' variables may hold passwords.
        environment = {key: value for key, value in os.environ.items() if not key.upper().startswith("QUAYCAST_")}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", f"{__package__}.child", str(theirs.fileno()), target],
                env=environment | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                # So that it can be killed with its own children, and is spared a terminal's Ctrl-C.
                start_new_session=True,
            )
        self._reader = threading.Thread(target=self._log_output, args=(self._process.stdout,), daemon=True)
        self._reader.start()
        self._guard = MemoryGuard(self._process.pid, PLUGIN_RESERVE_BYTES, most_megabytes * 2**20)

    @property
    def is_alive(self) -> bool:
        """Between requests it says nothing, so anything to read is its end."""
        return not self._connection.closed and not self._connection.poll()

    def ask(self, request: tuple[str, tuple[Any, ...]] | None, seconds: float) -> Reply:
        """Without a request, waits for its first word."""
        # A timer, since sending can block as well as waiting.
        timer = threading.Timer(seconds, self._kill_as_overdue)
        timer.daemon = True
        timer.start()
        try:
            try:
                if request:
                    self._connection.send(request)
                return _DECODER.decode(self._connection.recv_bytes())
            finally:
                timer.cancel()
                timer.join()
        except (EOFError, OSError, msgspec.DecodeError):
            # One that is leaving by itself closes its socket first, and should keep its own exit code.
            self._reader.join(_OUTPUT_SECONDS)
            self.stop()
            raise ProcessLostError(self._cause(seconds)) from None
        except BaseException:
            # After an interrupt, its late reply would pass for the next request's.
            self.stop()
            raise

    def stop(self) -> None:
        if not self._connection.closed:
            self._kill()
            self._process.wait()
            self._connection.close()
            if self._process.stdin:
                self._process.stdin.close()

    def _cause(self, seconds: float) -> str:
        code = self._process.returncode
        if self._is_overdue:
            return f"it took more than {seconds:g} seconds (see the setting `plugin_seconds`)"
        if self._guard.has_killed or code == errno.ENOMEM:
            return f"it ran out of memory: the container's, or its {self._most_megabytes:,} `plugin_megabytes`"
        how = f"with code {code}" if code >= 0 else f"by signal {-code} ({signal.strsignal(-code)})"
        return f"its process ended {how}" + (f", and last printed {self._last_line!r}" if self._last_line else "")

    def _kill_as_overdue(self) -> None:
        self._is_overdue = True
        self._kill()

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _log_output(self, output: IO[bytes]) -> None:
        """What it prints must mix with neither a command's results nor the worker's JSON logs."""
        with output:
            while line := output.readline(_LONGEST_LINE):
                if text := line.decode(errors="replace").strip():
                    self._last_line = text
                    log.debug("The plug-in %s printed: %s", self._name, text)
