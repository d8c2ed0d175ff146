"""What the harness is given, and what it gives back for one case."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flightsw.errors import InputError
from flightsw.keys import read_keys
from flightsw.model import BACKENDS
from flightsw.sockets import checked_address
from ground.models.guidance import Guidance, model_folder
from ground.scenario import Scenario
from ground.scenario.operations import FAULTS, Fault

RESTARTING_FAULTS = frozenset({"reboot", "hang"})
PLANTED_FAULTS = frozenset({"hang", "bad-policy", "bit-flip"})  # these act inside the executive


@dataclass(frozen=True)
class Setup:
    """With the case number, this fixes a flight. It is checked as it is made."""

    scenario: Scenario
    seed: int
    guidance: Guidance
    guard: bool = True
    faults: tuple[str, ...] = ()  # these start at a random pass; the scenario may schedule more
    backend: str = "onnxruntime"
    flight: str | None = None  # the address of an executive that is already running
    keys: Path | None = None

    def __post_init__(self) -> None:
        for name in self.faults:
            if name not in FAULTS:
                raise InputError(f"--fault {name}: expected one of {', '.join(FAULTS)}")
        if self.backend not in BACKENDS:
            raise InputError(f"--backend {self.backend}: expected {' or '.join(BACKENDS)}")
        for command in self.scenario.commands:
            if command.model is not None:
                _check_loadable(command.model)
        if self.flight is not None:
            checked_address(self.flight, self.keys)
            if restarting := sorted(self.fault_names & RESTARTING_FAULTS):
                raise InputError(f"{restarting[0]} kills the flight process; expected no --flight")
        if self.keys is not None:
            if self.flight is None:
                raise InputError(f"--keys {self.keys}: expected --flight ADDRESS with it")
            read_keys(self.keys, "ground")

    @property
    def all_faults(self) -> list[Fault]:
        named = (Fault.model_validate({"name": name}) for name in self.faults)
        return [*self.scenario.faults, *named]

    @property
    def fault_names(self) -> set[str]:
        return {fault.name for fault in self.all_faults}


def _check_loadable(model: str) -> None:
    for file in ("policy.onnx", "surrogate.onnx"):
        if not (model_folder(model) / file).is_file():
            raise InputError(f"commands.model = {model!r}: expected a folder with {file}")


class Event(NamedTuple):
    pass_number: int  # from 1: the pass that the next decision is for
    kind: Literal["fault", "response", "command", "error"]
    name: str
    detail: str


@dataclass(frozen=True)
class CaseResult:
    """Only the two timings differ when a case is flown again."""

    case: int
    score: np.void  # an ab_score
    draws: NDArray[np.float64]  # by ab_draw
    records: NDArray[np.void]  # an ab_record for each drag pass
    decision_us: NDArray[np.float32]  # for each record, inside the executive
    round_trip_us: NDArray[np.float32]  # and as the ground saw it
    events: tuple[Event, ...]
    packets: tuple[bytes, ...]  # each request and its answer, if they were asked for
