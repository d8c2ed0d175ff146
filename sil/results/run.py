"""A run's folder, written a part at a time so that a crash loses only the parts in hand."""

import fcntl
import hashlib
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from flightsw.errors import InputError
from ground.models.guidance import Guidance
from ground.scenario import Scenario, scenario_from_values
from sil import __version__
from sil.bench.harness import Setup
from sil.results.columns import Columns
from sil.results.parquet import decode
from sil.results.record import Plan, Record, Settings, differences, with_paths

# In the order of writing, so that a row of `cases` vouches for its rows in the others.
TABLES = ("latency", "events", "passes", "cases")


class Part(NamedTuple):
    """Consecutive cases on one law: the work between two writes, and one file of each table."""

    law: int
    first: int
    size: int


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record

    @classmethod
    def create(cls, folder: Path, plan: Plan) -> "Run":
        """Start a run in an empty folder."""
        for path, data in plan.files.items():
            _write(folder / path, data)
        _write(folder / "run.json", plan.record.model_dump_json(indent=2).encode())
        return cls(folder, plan.record)

    @classmethod
    def open(cls, folder: Path) -> "Run":
        path = folder / "run.json"
        try:
            return cls(folder, Record.model_validate_json(path.read_bytes()))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; expected the folder of a run") from None
        except ValidationError as error:
            first = min(error.errors(), key=lambda details: details["loc"] != ("format",))
            key = ".".join(map(str, first["loc"]))
            found = f"{key} = {first['input']!r:.40}: " if key else ""
            raise InputError(
                f"{path}: {found}{first['msg']}; expected a run's record in format 1"
            ) from None

    @property
    def seed(self) -> int:
        return self.record.seed

    @property
    def cases(self) -> int:
        return self.record.cases

    @property
    def guidance(self) -> list[str]:
        return [law.name for law in self.record.guidance]

    @property
    def resume_command(self) -> str:
        return f"aerobrake run --resume --out {shlex.quote(str(self.folder))}"

    def replay_command(self, guidance: str, case: int) -> str:
        folder = "./" * str(self.folder).startswith("-") + str(self.folder)  # or it is an option
        which = ["--guidance", guidance] * (len(self.guidance) > 1)
        return shlex.join(["aerobrake", "replay", folder, "--case", str(case), *which])

    @cached_property
    def scenario(self) -> Scenario:
        """As flown, with the run's own copies of the files that it names."""
        values = with_paths(self.record.scenario, lambda _, path: str(self.folder.resolve() / path))
        return scenario_from_values(values, str(self.folder / "run.json"))

    def plan(self) -> Plan:
        """The record and the files that it names, each checked against its hash."""
        return Plan(self.record, {path: self._kept(path) for path in self.record.files})

    def setup(self, guidance: str, flight: str | None = None, keys: Path | None = None) -> Setup:
        record, number, files = self.record, self._number(guidance), self.plan().files
        return Setup(
            self.scenario,
            record.seed,
            Guidance(
                policy=files.get(f"models/{number}/policy.onnx"),
                surrogate=files.get(f"models/{number}/surrogate.onnx"),
                **record.guidance[number].model_dump(),
            ),
            record.guard,
            tuple(record.faults),
            record.backend,
            flight,
            keys,
        )

    def check_same(self, wanted: Record) -> None:
        """Refuse to mix the results of other settings, or of another version, with this run's."""
        old, new = (
            record.model_dump(include=set(Settings.model_fields))
            for record in (self.record, wanted.model_copy(update={"version": __version__}))
        )
        for difference in differences(old, new):
            raise InputError(f"{self.folder}: {difference}; expected the run's own settings")

    def parts(self, guidance: str) -> list[Part]:
        law, size = self._number(guidance), self.record.part_cases
        return [Part(law, at, min(size, self.cases - at)) for at in range(0, self.cases, size)]

    def missing(self) -> list[Part]:
        return [
            part
            for name in self.guidance
            for part in self.parts(name)
            if not all(self.path(table, part).exists() for table in TABLES)
        ]

    def save(self, part: Part, tables: Sequence[bytes]) -> None:
        for table, data in zip(TABLES, tables, strict=True):
            _write(self.path(table, part), data)

    def read_part(self, table: str, part: Part, wanted: Sequence[str] | None = None) -> Columns:
        return decode(self.path(table, part), wanted)

    def read(self, table: str, guidance: str, case: int | None = None) -> Columns:
        """One law's rows of a table: all of them, or those of one case."""
        parts = self.parts(guidance)
        if case is None:
            blocks = [self.read_part(table, part) for part in parts]
            return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        if not 0 <= case < self.cases:
            raise InputError(f"{self.folder}: no case {case}; expected 0 to {self.cases - 1}")
        part = parts[case // self.record.part_cases]
        if not self.path(table, part).exists():
            raise InputError(f"{self.folder}: case {case} is not flown yet: {self.resume_command}")
        block = self.read_part(table, part)
        return {name: column[block["case"] == case] for name, column in block.items()}

    def _number(self, guidance: str) -> int:
        if guidance not in self.guidance:
            flown = ", ".join(self.guidance)
            raise InputError(f"{self.folder}: no guidance {guidance!r}; expected one of {flown}")
        return self.guidance.index(guidance)

    def path(self, table: str, part: Part) -> Path:
        return self.folder / f"{table}.parquet" / f"{part.law:02}-{part.first:07}.parquet"

    def _kept(self, path: str) -> bytes:
        try:
            data = (self.folder / path).read_bytes()
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}; run.json names it") from None
        if hashlib.sha256(data).hexdigest() != self.record.files[path]:
            raise InputError(f"{self.folder / path}: changed; expected the SHA-256 in run.json")
        return data


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. The lock goes with the process, however that ends."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: another run is writing to it") from None
        yield
    finally:
        os.close(descriptor)


def _write(path: Path, data: bytes) -> None:
    """Whole or not at all. Parquet readers pass over the draft, as its name starts with a dot."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
