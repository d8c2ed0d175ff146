"""A report is passed on, so it does not say where anything lay on the machine that wrote it."""

import re
from dataclasses import replace
from pathlib import Path

from ground.models.guidance import short_names
from ground.scenario.stored import short_name
from sil.analysis.page import Cell
from sil.bench.results import Run

_FOLDERS = re.compile(r"""(?<![^\s"'(=])/(?:[^/\s"']+/)+""")  # of an absolute path in a message


def replay_cell(run: Run, guidance: str, case: int) -> Cell:
    """The command for the report's own folder, wherever that has been moved."""
    return Cell(replace(run, folder=Path()).replay_command(guidance, case), style="code")


class PathFilter:
    """Cuts each path in a text to its last part. The run's own files keep their place in it."""

    def __init__(self, run: Run) -> None:
        self._known = {
            f"{run.folder.resolve()}/": "",
            run.scenario.model: short_name(run.scenario.model),
            **dict(zip(run.guidance, short_names(run.guidance), strict=True)),
        }

    def __call__(self, text: str) -> str:
        for path in sorted(self._known, key=len, reverse=True):
            text = text.replace(path, self._known[path])
        return _FOLDERS.sub("", text)
