"""Time the `aerobrake` command, and watch the memory of all that it starts."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

SAMPLE_EVERY_S = 0.1


class Cost(NamedTuple):
    seconds: float
    peak_mib: float  # the resident memory of the command and its descendants, summed
    output: str


def measure(*arguments):
    peak, ended = 0, threading.Event()

    def watch():
        nonlocal peak
        while not ended.wait(SAMPLE_EVERY_S):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    with TemporaryFile("w+") as output:
        began = time.perf_counter()
        command = [sys.executable, "-m", "sil", *map(str, arguments)]
        process = psutil.Popen(command, stdout=output)
        threading.Thread(target=watch, daemon=True).start()
        process.communicate()
        seconds = time.perf_counter() - began
        ended.set()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return Cost(seconds, peak / 2**20, output.read())
