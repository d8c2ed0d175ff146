"""A report is passed on, so it does not say where anything lay on the machine that wrote it."""

import re
from pathlib import Path

from sil.results import Run

_FOLDERS = re.compile(r"""(?<![^\s"'(=])/(?:[^/\s"']+/)+""")  # of an absolute path in a message


def is_local(path: Path) -> bool:
    return path.is_absolute() or ".." in path.parts


class PathFilter:
    """Cuts each path in a text to its last part. The run's own files keep their place in it."""

    def __init__(self, run: Run) -> None:
        self._known = {f"{run.folder.resolve()}/": ""}
        last_parts = [Path(name).name for name in run.guidance]
        for number, (name, last) in enumerate(zip(run.guidance, last_parts, strict=True), 1):
            if is_local(Path(name)):
                self._known[name] = last if last_parts.count(last) == 1 else f"{last}-{number}"
        if is_local(model := Path(run.scenario.model)):
            self._known.setdefault(run.scenario.model, model.name)

    def __call__(self, text: str) -> str:
        for path in sorted(self._known, key=len, reverse=True):
            text = text.replace(path, self._known[path])
        return _FOLDERS.sub("", text)
