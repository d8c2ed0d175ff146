"""Count instructions from QEMU's log of the blocks that it runs, where its clock does not count."""

import subprocess
from collections.abc import Iterable, Iterator, Sequence
from tempfile import TemporaryFile

from flightsw.streams import framed
from sil.bench.target.program import Build

_LOG = "-d", "in_asm,exec,nochain"


def traced_counts(build: Build, requests: Sequence[bytes]) -> list[int]:
    """Of each decision that the flight side makes on these packets."""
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
    """A block is listed just before it is first run. A decision lasts until the side's next lap."""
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
