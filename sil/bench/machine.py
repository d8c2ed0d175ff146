"""Describe the computer and the library versions, to be stored with measurements."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

from flightsw.binding import ISA, names

_LIBRARIES = ("numpy", "onnxruntime", "pyzmq", "pyarrow")
_CPU_INFO = Path("/proc/cpuinfo")


def machine() -> dict[str, str]:
    info = _CPU_INFO.read_text("utf-8") if _CPU_INFO.exists() else ""
    models = re.findall(r"^(?:model name|Model)\s*: (.+)$", info, re.MULTILINE)
    return {
        "processor": models[-1] if models else platform.machine(),
        "system": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "instruction_set": names("ab_isa")[ISA],
        "python": platform.python_version(),
    } | {library: metadata.version(library) for library in _LIBRARIES}
