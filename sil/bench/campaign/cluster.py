"""Fly parts (batches of cases) on a Dask cluster. Workers need aerobrake, but no shared disk."""

import pkgutil
import sys
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flightsw.errors import InputError
from sil import __version__
from sil.bench.campaign.cores import claimed_cores
from sil.bench.campaign.runner import Flown, Job, Progress, fly_parts, score_parts
from sil.bench.results import Part, Plan, Run
from sil.bench.results.record import Record

CONNECT_WAIT_S, RESULT_WAIT_S, POLL_S = 10, 60, 1
NO_WORKER_WAIT_S = 20  # long enough for Dask's nanny process to restart a worker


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
        _require_package(f"the scheduler at {address}", _version_on(client.run_on_scheduler))
        if not client.nthreads():
            print(f"waiting for workers to join {address}", file=sys.stderr)
        yield from _gather(job, parts, client, progress)


def _version_on(run: Callable[..., Any], **options: Any) -> Any:
    """Fetch aerobrake's remote version. A stdlib call can report that it is not installed."""
    try:
        return run(pkgutil.resolve_name, "sil:__version__", **options)
    except ImportError as error:
        return error


def _require_package(where: str, version: object) -> None:
    """Raise unless `where` has our version. If it lacks aerobrake, tasks give no clear error."""
    if version != __version__:
        found = f"aerobrake {version}" if isinstance(version, str) else "no aerobrake"
        raise InputError(f"{where} has {found}; expected {__version__} installed there")


class _Roster:
    """Tracks the cluster's workers, and checks each one's aerobrake version as it joins."""

    def __init__(self, client: Any) -> None:
        self._client, self._checked, self._empty_calls = client, set[str](), 0

    def threads(self) -> int:
        workers: dict[str, int] = self._client.nthreads()
        if new := list(workers.keys() - self._checked):
            versions = _version_on(self._client.run, workers=new, on_error="return")
            for address, version in versions.items():
                if not isinstance(version, OSError):  # an OSError means that the worker has left
                    _require_package(f"the worker at {address}", version)
            self._checked.update(new)
        self._empty_calls = 0 if workers or not self._checked else self._empty_calls + 1
        if self._empty_calls * POLL_S > NO_WORKER_WAIT_S:
            raise ConnectionError(f"it has had no worker for {NO_WORKER_WAIT_S} s")
        return sum(workers.values())


def _gather(
    job: Job, parts: Sequence[Part], client: Any, progress: Progress
) -> Generator[Flown, None, None]:
    """Yield parts as they finish, keeping up to two per worker thread queued or running."""
    from distributed import KilledWorker, wait

    waiting, pending, roster = iter(parts), set[Any](), _Roster(client)
    files: dict[Path, Any] = {}

    def top_up() -> None:
        room = 2 * max(1, roster.threads()) - len(pending)
        for part in islice(waiting, max(0, room)):
            run = job.points[part.point]
            if run.folder not in files:
                # Send the files as a task: `scatter` would lose them if their worker died.
                files[run.folder] = client.submit(dict, run.plan().files, pure=False)
            task = run.record.model_dump_json(), files[run.folder], list(part), run is not job
            pending.add(client.submit(_fly_part, *task, pure=False))

    try:
        top_up()
        while pending:
            with suppress(TimeoutError), client.as_current():
                wait(pending, POLL_S, return_when="FIRST_COMPLETED")
            for future in [future for future in pending if future.done()]:
                with suppress(TimeoutError):  # the worker died after finishing; Dask will retry
                    part, tables = future.result(RESULT_WAIT_S)
                    pending.remove(future)
                    progress(part.size)
                    yield part, tables
            top_up()
    except (KilledWorker, CancelledError, ImportError, OSError) as error:
        raise ConnectionError(f"the cluster failed: {error}") from None


def _fly_part(record: str, files: dict[str, bytes], part: list[int], swept: bool) -> Flown:
    with TemporaryDirectory() as folder, claimed_cores(1) as (core,):
        run = Run.create(Path(folder), Plan(Record.model_validate_json(record), files))
        run.check_unchanged()
        fly = score_parts if swept else fly_parts
        (flown,) = fly(run, [Part(*part)], core, lambda _: None)
        return flown
