"""Build a hand-off's C for a target with its own Makefile, and run the self-test."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from flightsw.errors import InputError
from ground.machine import core_count

# Each target's programs, and the Debian packages that bring them.
TARGETS = {
    "host": {"cc": "gcc libc6-dev", "size": "binutils"},
    "cortex-m7": {
        "arm-none-eabi-gcc": "gcc-arm-none-eabi libnewlib-arm-none-eabi",
        "qemu-system-arm": "qemu-system-arm",
    },
    "ppc750": {
        "powerpc-linux-gnu-gcc": "gcc-powerpc-linux-gnu libc6-dev-powerpc-cross",
        "qemu-ppc": "qemu-user",
    },
}


@dataclass(frozen=True)
class SelfTest:
    target: str
    failures: list[str]
    figures: dict[str, float]  # those that it prints, with flash_bytes and ram_bytes


def missing_tools(target: str) -> dict[str, str]:
    tools = {"make": "make"} | TARGETS[target]
    return {program: package for program, package in tools.items() if not shutil.which(program)}


def require_tools(target: str) -> None:
    if target not in TARGETS:
        raise InputError(f"--target {target}: expected one of {', '.join(TARGETS)}")
    if missing := missing_tools(target):
        raise InputError(
            f"--target {target} needs {' and '.join(missing)}. On Debian or Ubuntu: "
            f"apt install {' '.join(missing.values())}"
        )


def run_self_test(sources: Path, target: str) -> SelfTest:
    """It builds elsewhere, so `sources` may be read-only. RAM counts the stack."""
    with tempfile.TemporaryDirectory(prefix="aerobrake-") as build:
        command = ["make", "-s", f"-j{core_count()}", f"TARGET={target}", f"BUILD={build}"]
        sized, tested = (_run([*command, goal], sources) for goal in ("size", "test"))
    if tested.returncode or sized.returncode:
        failures = re.findall(r"^FAILED (.*)", tested.stdout, re.MULTILINE)
        if failures:
            return SelfTest(target, failures, {})
        errors = (sized.stderr if sized.returncode else tested.stderr).strip()
        hint = (
            f"If a header or library is missing: apt install {' '.join(TARGETS[target].values())}"
        )
        return SelfTest(target, ["it did not build or run:", errors[-2000:], hint], {})
    printed = re.findall(r"^(\w+): (\S+)$", tested.stdout, re.MULTILINE)
    figures = {name: float(value) for name, value in printed}
    text, data, bss = map(int, sized.stdout.splitlines()[-1].split()[:3])
    sizes = {"flash_bytes": text + data, "ram_bytes": data + bss + figures["stack_bytes"]}
    return SelfTest(target, [], figures | sizes)


def _run(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    # An outer make's options are not for this one.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
