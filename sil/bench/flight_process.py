"""Start and stop a local Python executive, which listens on a socket in a private folder."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress

from sil.bench.link import LinkError

STANDARD_ERROR = 2


class FlightProcess:
    """An executive's process. If `restartable`, it checkpoints, and a spare waits to take over."""

    def __init__(self, law: str | None, allow_faults: bool, restartable: bool) -> None:
        # Use /tmp, as TMPDIR may be too long: a Unix socket's path is limited to about 100 bytes.
        self._folder = tempfile.mkdtemp(prefix="aerobrake-", dir="/tmp")
        self.address = f"ipc://{self._folder}/link"
        self._options = [
            *([f"--law={law}"] if law else []),
            *(["--allow-faults"] if allow_faults else []),
            *([f"--checkpoint={self._folder}"] if restartable else []),
        ]
        self._process_count = 2 if restartable else 1
        self._processes: list[subprocess.Popen[bytes]] = []  # the first is the active one

    @property
    def pid(self) -> int:
        return self._processes[0].pid

    def start(self) -> None:
        """Kill the active process, if there is one, and activate the next."""
        if self._processes:
            _kill(self._processes.pop(0))
        while len(self._processes) < self._process_count:
            self._processes.append(self._spawn())
        watchdog_pipe = self._processes[0].stdin
        assert watchdog_pipe is not None
        with suppress(BrokenPipeError):  # if the process has died, `check` will raise
            watchdog_pipe.write(b"\n")

    def wait(self, timeout_s: float) -> None:
        try:
            self._processes[0].wait(timeout_s)
        except subprocess.TimeoutExpired:
            raise LinkError(f"the flight process did not reset in {timeout_s:g} s") from None

    def check(self) -> None:
        if (status := self._processes[0].poll()) is not None:
            raise LinkError(f"the flight process ended with status {status}")

    def close(self) -> None:
        while self._processes:
            _kill(self._processes.pop())
        shutil.rmtree(self._folder, ignore_errors=True)

    def _spawn(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "flightsw", "serve", self.address, "--tethered"]
        same_modules = os.pathsep.join(path or "." for path in sys.path)
        return subprocess.Popen(
            [*command, *self._options],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=STANDARD_ERROR,  # a user's guidance law must not print into --json output
            env=os.environ | {"PYTHONPATH": same_modules, "OPENBLAS_NUM_THREADS": "1"},
            process_group=0,  # so that Ctrl-C reaches only the parent process
        )


def _kill(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
