"""The commit and the licence that a hand-off is stamped with."""

import subprocess
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[2]
STAMP = Path(__file__).with_name("commit.txt")  # setup.py writes the commit here when packaging


def commit() -> str:
    if (ROOT / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        try:
            return subprocess.check_output(
                command, cwd=ROOT, text=True, stderr=subprocess.DEVNULL
            ).strip()
        except (OSError, subprocess.CalledProcessError):
            return "unknown"
    return STAMP.read_text("utf-8").strip() if STAMP.is_file() else "unknown"


def licence() -> str:
    if (ROOT / "pyproject.toml").is_file():
        return (ROOT / "LICENSE").read_text("utf-8")
    return str(metadata.distribution("aerobrake").read_text("licenses/LICENSE"))
