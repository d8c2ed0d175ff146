"""Compile the C into `flightsw._native`, taking the declarations from the headers themselves."""

import re
from pathlib import Path

from cffi import FFI

ROOT = Path("native")
FOLDERS = "orbit", "flight", "truth", "ground"  # `target` is built only in a hand-off

# The headers that Python may call into, in dependency order.
HEADERS = [
    "orbit/options.h",
    "orbit/isa.h",
    "orbit/orbit.h",
    "orbit/grid.h",
    "orbit/sun.h",
    "orbit/panel.h",
    "flight/network.h",
    "flight/surrogate.h",
    "flight/steering.h",
    "flight/flight.h",
    "flight/checks.h",
    "flight/memory.h",
    "flight/image.h",
    "flight/model.h",
    "flight/tables.h",
    "flight/executive.h",
    "truth/climate.h",
    "truth/pass.h",
    "truth/plate.h",
    "truth/departure.h",
    "truth/world.h",
    "truth/outside.h",
    "ground/fleet.h",
    "ground/advice.h",
    "ground/hosted.h",
]


def declarations(header: Path) -> str:
    """The header without the preprocessor lines that cffi cannot read."""
    return re.sub(r"^#(?!define \w+ \d+\b).*$", "", header.read_text("utf-8"), flags=re.MULTILINE)


def files(pattern: str) -> list[str]:
    return sorted(str(path) for folder in FOLDERS for path in (ROOT / folder).glob(pattern))


builder = FFI()
builder.cdef("\n".join(declarations(ROOT / header) for header in HEADERS))
builder.set_source(
    "flightsw._native",
    "\n".join(f'#include "{header}"' for header in HEADERS),
    sources=files("*.c"),
    depends=files("*.h"),
    define_macros=[("AB_HOST_KERNELS", None)],
    include_dirs=[str(ROOT)],
    extra_compile_args=[
        "-std=c11",
        "-O3",
        "-g0",
        "-fno-math-errno",
        "-fno-trapping-math",
        "-fvisibility=hidden",
    ],
    libraries=["m"],
)
