"""Fly parts on a Dask cluster. Its workers need aerobrake installed, and no shared disk."""

import sys
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flightsw.errors import InputError
from sil.campaign.cores import claimed_cores
from sil.campaign.flyer import Flown, Job, Progress, fly_parts, score_parts
from sil.results import Part, Plan, Run
from sil.results.record import Record

CONNECT_WAIT_S = 10


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'aerobrake[cluster]'") from None
    try:
        return Client(address, timeout=CONNECT_WAIT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: {error}; expected a Dask scheduler, such as tcp://host:8786"
        ) from None


def fly_on_cluster(
    job: Job, parts: Sequence[Part], address: str, progress: Progress
) -> Generator[Flown, None, None]:
    with _connect(address) as client:
        if not client.nthreads():
            print(f"waiting for workers to join {address}", file=sys.stderr)
        yield from _gather(job, parts, client, progress)


def _gather(
    job: Job, parts: Sequence[Part], client: Any, progress: Progress
) -> Generator[Flown, None, None]:
    """Dask gives a dead worker's parts to another. Only two parts a thread are in hand at once."""
    from distributed import KilledWorker, as_completed

    waiting, pending = iter(parts), as_completed(loop=client.loop)
    files: dict[Path, Any] = {}

    def top_up() -> None:
        room = 2 * max(1, sum(client.nthreads().values())) - pending.count()
        for part in islice(waiting, max(0, room)):
            run = job.points[part.point]
            if run.folder not in files:
                # A task's result, unlike scattered data, is made again if its worker dies.
                files[run.folder] = client.submit(dict, run.plan().files, pure=False)
            task = run.record.model_dump_json(), files[run.folder], list(part), run is not job
            pending.add(client.submit(_fly_part, *task, pure=False))

    try:
        top_up()
        for future in pending:
            part, tables = future.result()
            future.release()
            top_up()
            progress(part.size)
            yield part, tables
    except (KilledWorker, CancelledError, ImportError, OSError) as error:
        raise ConnectionError(f"the cluster failed: {error}") from None


def _fly_part(record: str, files: dict[str, bytes], part: list[int], swept: bool) -> Flown:
    with TemporaryDirectory() as folder, claimed_cores(1) as (core,):
        run = Run.create(Path(folder), Plan(Record.model_validate_json(record), files))
        run.check_unchanged()
        fly = score_parts if swept else fly_parts
        (flown,) = fly(run, [Part(*part)], core, lambda _: None)
        return flown
