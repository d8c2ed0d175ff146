"""A decision's cost on a target processor: measured instruction counts, and the WCET bound."""

import subprocess
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from flightsw import packets
from flightsw.ccsds import MAX_BYTES
from flightsw.errors import InputError
from flightsw.streams import framed
from sil.bench.harness import CaseResult, Harness, Setup
from sil.bench.target.program import Build
from sil.bench.target.toolchains import COUNTING
from sil.handoff.bounds import Bounds, bounds_of

TRACED_PASSES = 10  # tracing is slow, so it covers one case, cut to this many passes × `cases`
_LOG = "-d", "in_asm,exec,nochain"  # QEMU logs each block that it translates, and each that it runs

# (Clock in MHz, cycles per instruction), to turn instructions into time. Both are our assumptions,
# for code that is mostly double-precision arithmetic.
SPEEDS = {"cortex-m7": (400, 2), "leon3": (50, 3), "ppc750": (133, 1.5), "riscv32": (100, 2)}


@dataclass(frozen=True)
class TargetCost:
    target: str
    bounds: Bounds
    decisions: int  # how many decisions were measured
    mean: int | None  # instructions per decision; None on the host
    most_seen: int | None
    clock_mhz: float | None
    cycles_an_instruction: float | None

    @property
    def instructions(self) -> dict[str, int | None]:
        return {"mean": self.mean, "most_seen": self.most_seen, "bound": self.bounds.instructions}

    @property
    def times_ms(self) -> dict[str, float | None]:
        if not (self.clock_mhz and self.cycles_an_instruction):
            return dict.fromkeys(self.instructions)
        each_ms = self.cycles_an_instruction / self.clock_mhz / 1e3
        return {name: count and count * each_ms for name, count in self.instructions.items()}

    def as_json(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "decisions": self.decisions,
            "instructions": self.instructions,
            "bound_parts": self.bounds.parts,
            "clock_mhz": self.clock_mhz,
            "cycles_an_instruction": self.cycles_an_instruction,
            "time_ms": self.times_ms,
            "stack_bound_bytes": self.bounds.stack_bytes,
            "flash_bytes": self.bounds.flash_bytes,
            "ram_bytes": self.bounds.ram_bytes,
        }


def cost_on_target(
    setup: Setup, cases: int, clock_mhz: float | None = None, cycles: float | None = None
) -> TargetCost:
    """Bound a decision's cost, and measure it in closed loop. Both include integrity checks."""
    target, program = str(setup.target), setup.program
    bounds = bounds_of(program.build(target), program.onboard())
    counts = np.array(_counts(setup, cases))
    mean, most = (round(counts.mean()), round(counts.max())) if len(counts) else (None, None)
    usual_mhz, usual_cycles = SPEEDS.get(target, (None, None))
    speed = clock_mhz or usual_mhz, cycles or usual_cycles
    return TargetCost(target, bounds, len(counts), mean, most, *speed)


def _counts(setup: Setup, cases: int) -> list[float]:
    """Return instructions per decision. Targets not in COUNTING need a QEMU execution trace."""
    if setup.target == "host":
        return []
    if setup.target in COUNTING:
        with Harness(setup) as harness:
            return [
                n for case in range(cases) for n in instructions_of(harness.fly(case, log=True))
            ]
    limits = setup.scenario.limits.model_copy(update={"max_passes": TRACED_PASSES * cases})
    short = replace(setup, scenario=setup.scenario.model_copy(update={"limits": limits}))
    with Harness(short) as harness:
        requests = harness.fly(0, log=True).packets[::2]
    hello = packets.HELLO.encode(0, 1, 0, (packets.TABLE_CRC, MAX_BYTES))
    return [*traced_counts(setup.program.build(str(setup.target)), [hello, *requests])]


def instructions_of(result: CaseResult) -> list[float]:
    """Return the instruction count of each logged decision, at QEMU's 1 ns per instruction."""
    if errors := [event.detail for event in result.events if event.kind == "error"]:
        raise InputError(f"case {result.case} failed in flight: {errors[0]}")
    log = map(packets.read, result.packets)
    return [1e3 * values["elapsed_us"] for kind, values in log if kind is packets.DECISION]


def traced_counts(build: Build, requests: Sequence[bytes]) -> list[int]:
    emulator, *rest = build.command
    with TemporaryFile() as stream:
        stream.write(b"".join(map(framed, requests)))
        stream.seek(0)
        with subprocess.Popen(
            [emulator, *_LOG, *rest],
            cwd=build.folder,
            stdin=stream,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        ) as process:
            return list(_decisions(process.stderr or ()))


def _decisions(log: Iterable[bytes]) -> Iterator[int]:
    """Yield the instructions run from each entry to `aerobrake_decide` until `board_lap_ns`.

    QEMU lists a block's instructions only before its first run, so `sizes` keeps the count."""
    sizes: dict[bytes, int] = {}
    listed, count = 0, None
    for line in log:
        if not line.startswith(b"Trace"):
            listed += line.startswith(b"0x")
            continue
        if listed:
            sizes[line], listed = listed, 0
        if count is None:
            count = sizes[line] if line.endswith(b" aerobrake_decide\n") else None
        elif line.endswith(b" board_lap_ns\n"):
            yield count
            count = None
        else:
            count += sizes[line]
