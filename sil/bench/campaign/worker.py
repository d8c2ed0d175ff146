"""A local worker process, which flies the parts that it is sent until its pipe closes.

If the parent exits, even by a crash, the pipe closes and the worker ends after its case."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from flightsw.errors import InputError
from sil.bench.campaign.pool import CASE_DONE, FLOWN, REFUSED
from sil.bench.campaign.runner import fly_job
from sil.bench.results import Part, Run
from sil.bench.results.sweep import Sweep


def _parts(pipe: Connection) -> Iterator[Part]:
    while True:
        yield Part(*json.loads(pipe.recv_bytes()))


def serve(pipe: Connection, folder: Path, swept: bool, named: list[str], core: int | None) -> None:
    try:
        job = (Sweep if swept else Run).open(folder, named)
        flown = fly_job(job, _parts(pipe), core, lambda _: pipe.send_bytes(CASE_DONE))
        with closing(flown):
            for _, tables in flown:
                for message in (FLOWN, *tables):
                    pipe.send_bytes(message)
    except InputError as error:
        pipe.send_bytes(REFUSED + str(error).encode())


if __name__ == "__main__":
    descriptor, folder, *rest = json.loads(sys.argv[1])
    with suppress(EOFError, ConnectionError):
        serve(Connection(descriptor), Path(folder), *rest)
