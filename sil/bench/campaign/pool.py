"""Fly parts (batches of cases) in local worker processes, one for each entry of `cores`."""

import json
import os
import subprocess
import sys
from collections import Counter, deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Pipe, wait

from flightsw.errors import InputError
from sil.bench.campaign.runner import Flown, Job, Progress
from sil.bench.results import Part, Run

MAX_TRIES = 3
STOP_WAIT_S = 5

# The first byte of a worker's message. FLOWN is followed by one message for each table.
CASE_DONE, FLOWN, REFUSED = b"c", b"f", b"r"


class Worker:
    """The parent process's handle on one worker process, and the pipe to it."""

    def __init__(self, job: Job, core: int | None) -> None:
        self.core, self._tables = core, job.tables
        self.pipe, theirs = Pipe()
        swept = not isinstance(job, Run)
        arguments = json.dumps([theirs.fileno(), str(job.folder), swept, list(job.named), core])
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "sil.bench.campaign.worker", arguments],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=sys.__stderr__,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
                process_group=0,  # so that Ctrl-C reaches only the parent process
            )

    def assign(self, part: Part) -> None:
        self.part, self.cases_done = part, 0
        with suppress(ConnectionError):  # if the worker has died, `receive` will raise
            self.pipe.send_bytes(json.dumps(part).encode())

    def receive(self, progress: Progress) -> list[bytes] | None:
        """Receive one message. Return the part's tables if it is finished, or else None."""
        message = self.pipe.recv_bytes()
        if message.startswith(REFUSED):
            raise InputError(message.removeprefix(REFUSED).decode())
        if message != CASE_DONE:
            return [self.pipe.recv_bytes() for _ in self._tables]
        self.cases_done += 1
        progress(1)
        return None

    def join(self) -> None:
        self.pipe.close()
        try:
            self.process.wait(STOP_WAIT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def fly_in_pool(
    job: Job, parts: Sequence[Part], cores: Sequence[int | None], progress: Progress
) -> Generator[Flown, None, None]:
    """Yield each part as it finishes. A worker that dies is replaced, and its part is rerun."""
    waiting, deaths = deque(parts), Counter[Part]()
    workers: dict[object, Worker] = {}

    def start(core: int | None, part: Part) -> None:
        worker = Worker(job, core)
        workers[worker.pipe] = worker
        worker.assign(part)

    try:
        for core in cores:
            start(core, waiting.popleft())
        while busy := [worker.pipe for worker in workers.values() if not worker.pipe.closed]:
            for pipe in wait(busy):
                worker = workers[pipe]
                part = worker.part
                try:
                    tables = worker.receive(progress)
                except (EOFError, OSError):
                    workers.pop(pipe).join()
                    progress(-worker.cases_done)
                    deaths[part] += 1
                    if deaths[part] == MAX_TRIES:
                        case = part.first + worker.cases_done
                        died = f"a worker died {MAX_TRIES} times, last in case {case}"
                        raise ChildProcessError(died) from None
                    start(worker.core, part)
                    continue
                if tables is not None:
                    if waiting:
                        worker.assign(waiting.popleft())
                    else:
                        worker.pipe.close()
                    yield part, tables
    finally:
        for worker in workers.values():
            worker.pipe.close()
        for worker in workers.values():
            worker.join()
