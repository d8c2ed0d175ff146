"""A team's own guidance, written in Python and named `module:function`."""

import importlib
import signal
import site
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from flightsw.errors import InputError

# A law maps the features, by name, to a burn in m/s.
Law = Callable[[Mapping[str, float]], float]

IMPORT_WAIT_S = 50

_OURS = ("flightsw", "ground", "sil")
_COMPILED = tuple(EXTENSION_SUFFIXES)
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def import_law(name: str) -> Law:
    """The function that `module:function` names. The module may be in the working folder."""
    module, _, function = name.partition(":")
    if _package(module) in _OURS:
        raise InputError(f"{name}: aerobrake has a package of that name; rename your file")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        with _deadline(IMPORT_WAIT_S):
            law: Law = getattr(importlib.import_module(module), function)
    except (Exception, SystemExit) as error:  # importing runs the team's code
        raise InputError(f"{name}: cannot import it: {type(error).__name__}: {error}") from error
    if not callable(law):
        raise InputError(f"{name}: it is a {type(law).__name__}; expected a function")
    return law


@contextmanager
def _deadline(seconds: int) -> Iterator[None]:
    """Raise TimeoutError after `seconds`. Off the main thread there is no SIGALRM, so no limit."""

    def give_up(*_: object) -> None:
        raise TimeoutError(f"it was still running after {seconds} s")

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler, due_s = signal.signal(signal.SIGALRM, give_up), signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(due_s)
        signal.signal(signal.SIGALRM, handler)


class TeamLaw:
    """A user's guidance function. `forget` resets its module-level state between missions.

    It does so by re-importing the law's package, and any module loaded after it from outside the
    installed libraries. Other libraries stay loaded, and so does any package with compiled code,
    which may not survive being loaded twice."""

    def __init__(self, name: str) -> None:
        self._name, self._module = name, name.partition(":")[0]
        self._staying = set(sys.modules)
        self._law, self._used = import_law(name), False

    def __call__(self, features: Mapping[str, float]) -> float:
        self._used = True
        return self._law(features)

    def forget(self) -> None:
        if not self._used:
            return
        places = {module: _place(module) for module in sys.modules.keys() - self._staying}
        compiled = {_package(name) for name, place in places.items() if place.endswith(_COMPILED)}
        for module, place in places.items():
            own = _package(module) == _package(self._module) or not place.startswith(_LIBRARIES)
            kept = _package(module) in (*_OURS, *compiled) and module != self._module
            if place and own and not kept and not place.endswith(_COMPILED):
                del sys.modules[module]
            else:
                self._staying.add(module)
        self._law, self._used = import_law(self._name), False


def _package(module: str) -> str:
    return module.partition(".")[0]


def _place(module: str) -> str:
    """Return the path of a module's file or folder, or "" if it has neither."""
    spec = getattr(sys.modules[module], "__spec__", None)
    if spec is None:
        return ""
    return str(
        spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), "")
    )
