"""Start a simulator in a process of its own, and call it with a time limit."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import Any

import numpy as np

from flightsw.errors import InputError
from ground.simulators import State

BASILISK = "basilisk"
TIMEOUT_S = 30  # for one request: a coast, or all the seconds of a pass
IMPORT_TIMEOUT_S = 60
STANDARD_ERROR = 2

OPTIONAL = tuple(State._field_defaults)
# A `State` as a row of an array.
ROW = np.dtype([("motion", float, 6), *((name, float) for name in ("drag_mps2", *OPTIONAL))])


class SimulatorError(InputError):
    """The simulator raised an exception, hung, crashed, or returned something unusable."""


class SimulatorProcess:
    """A simulator's process. After a `SimulatorError` it is closed."""

    def __init__(self, name: str) -> None:
        if name != BASILISK and not re.fullmatch(r"[\w.]+:\w+", name):
            raise InputError(f"--truth {name}: expected {BASILISK}, or MODULE:NAME")
        self._name, self._timeout_s = name, float(IMPORT_TIMEOUT_S)
        self._pipe, theirs = Pipe()
        same_modules = os.pathsep.join(path or "." for path in sys.path)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "ground.simulators.child", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,
                stdout=STANDARD_ERROR,  # a simulator must not print into --json output
                env=os.environ | {"PYTHONPATH": same_modules, "OPENBLAS_NUM_THREADS": "1"},
                process_group=0,  # so that Ctrl-C reaches only the parent process
            )
        self.code, self._timeout_s = self.call("load", name)

    @property
    def closed(self) -> bool:
        return self._pipe.closed

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of `child._Host`, and return its result."""
        worked, answer = False, f"it gave no answer in {self._timeout_s:g} s (its `timeout_s`)"
        try:
            self._pipe.send((method, arguments))
            if self._pipe.poll(self._timeout_s):
                worked, answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            answer = f"its process ended with status {self._process.returncode}"
        finally:
            if not worked:
                self.close()
        if not worked:
            raise SimulatorError(f"--truth {self._name}: {answer}")
        return answer

    def close(self) -> None:
        self._pipe.close()
        with self._process as process:
            if process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)  # with any process that it started
