"""A program behind a pseudo-terminal, with each direction held to a serial line's rate."""

import os
import select
import subprocess
import threading
import time
import tty
from contextlib import contextmanager, suppress


def carry(source, sink, baud, stop):
    with suppress(OSError):
        while not stop.is_set():
            if select.select([source], [], [], 0.05)[0]:
                data = os.read(source, 256)
                time.sleep(10 * len(data) / baud)
                os.write(sink, data)


@contextmanager
def line(source, sink, baud):
    """Yield the address of a port whose far end writes to `sink` and reads from `source`."""
    master, port = os.openpty()
    tty.setraw(port)
    stop = threading.Event()
    threads = [
        threading.Thread(target=carry, args=(*ends, baud, stop))
        for ends in ((master, sink), (source, master))
    ]
    for thread in threads:
        thread.start()
    try:
        yield f"serial://{os.ttyname(port)}"
    finally:
        stop.set()
        for thread in threads:
            thread.join()
        os.close(master)
        os.close(port)


@contextmanager
def behind_a_port(build, baud):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(build.command, cwd=build.folder, **pipes) as process:
        try:
            with line(process.stdout.fileno(), process.stdin.fileno(), baud) as address:
                yield address
        finally:
            process.kill()
