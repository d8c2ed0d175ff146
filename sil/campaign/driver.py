"""Start or resume a run, and save each part as it comes in."""

import math
import shutil
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from flightsw.errors import InputError
from ground.machine import core_count
from sil.bench.harness import Setup
from sil.campaign.cluster import fly_on_cluster
from sil.campaign.cores import claimed_cores
from sil.campaign.flyer import Flown, Progress, fly_parts
from sil.campaign.pool import fly_in_pool
from sil.results import Part, Plan, Run, plan_of
from sil.results.run import locked

# Fewer cases than this are flown sooner than a worker starts.
CASES_WORTH_A_WORKER = 10


class Stopped(RuntimeError):
    """A run could not go on, for a reason that is not in its settings. It can be resumed."""


@dataclass(frozen=True)
class Workers:
    """Where the cases are flown, which never changes their results."""

    count: int | None = None  # one for each core
    scheduler: str | None = None
    flight: str | None = None
    keys: Path | None = None

    def __post_init__(self) -> None:
        if self.flight and (self.scheduler or (self.count or 1) > 1):
            raise InputError("--flight is one computer; expected no --scheduler, and one worker")


def fly(folder: Path, setups: Sequence[Setup], cases: int, workers: int | None = None) -> Run:
    """Fly cases 0 to `cases` - 1 on each setup, into a folder that is new or empty."""
    pool = Workers(workers, flight=setups[0].flight, keys=setups[0].keys)
    return start(folder, plan_of(setups, cases), pool, lambda _: None)


def start(folder: Path, plan: Plan, workers: Workers, progress: Progress) -> Run:
    with _claimed(folder):
        try:
            run = Run.create(folder, plan)
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}; expected room for a run") from None
        _fly_missing(run, workers, progress)
    return run


def resume(run: Run, workers: Workers, progress: Progress) -> None:
    for name in run.guidance:
        run.setup(name)  # refuses a law that was not named, before any worker is sent it
    with locked(run.folder):
        _fly_missing(run, workers, progress)


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Hold an empty folder. If the run is refused or never begins, leave it as it was."""
    try:
        existed = folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; expected a new or empty folder") from None
    with locked(folder):
        if (folder / "run.json").exists():
            raise InputError(f"{folder}: already holds a run; expected a new folder, or --resume")
        if any(folder.iterdir()):
            raise InputError(f"{folder}: holds other files; expected a new or empty folder")
        try:
            yield
        except BaseException as error:
            refused = isinstance(error, InputError) and not (folder / "cases.parquet").exists()
            if refused or not (folder / "run.json").exists():
                for name in ("models", "inputs"):
                    shutil.rmtree(folder / name, ignore_errors=True)
                (folder / "run.json").unlink(missing_ok=True)
                if not existed:
                    folder.rmdir()
            raise


def _fly_missing(run: Run, workers: Workers, progress: Progress) -> None:
    parts = run.missing()
    progress(run.cases * len(run.guidance) - sum(part.size for part in parts))
    try:
        with closing(_flights(run, parts, workers, progress)) as flights:
            for part, tables in flights:
                run.save(part, tables)
    except (OSError, KeyboardInterrupt) as error:
        cause = str(error) or "interrupted"
        raise Stopped(f"{cause}. To finish the run: {run.resume_command}") from error


def _flights(
    run: Run, parts: Sequence[Part], workers: Workers, progress: Progress
) -> Generator[Flown, None, None]:
    if workers.scheduler:
        yield from fly_on_cluster(run, parts, workers.scheduler, progress)
        return
    worthwhile = math.ceil(sum(part.size for part in parts) / CASES_WORTH_A_WORKER)
    count = 1 if workers.flight else min(workers.count or core_count(), len(parts), worthwhile)
    with claimed_cores(max(count, 1)) as cores:
        if count > 1:
            yield from fly_in_pool(run, parts, cores, progress)
        else:
            yield from fly_parts(run, parts, cores[0], progress, workers.flight, workers.keys)
