"""Autonomous aerobraking guidance: fly campaigns and trade studies, and ask for a burn.

>>> import aerobrake
>>> flown = aerobrake.run("odyssey", cases=20, settings={"vehicle.mass_kg": 500})
>>> flown.cases["days"]
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sil.api.public import *  # noqa: F403


def _require_our_packages() -> None:
    """Exit if a user's module, such as a `ground.py` beside a script, shadows our package."""
    root = Path(__file__).resolve().parent
    # Python searches every folder on sys.path before an editable install. Add our root now, so that
    # it precedes the working folder, which is appended later to import a user's guidance law.
    if str(root) not in sys.path:
        sys.path.append(str(root))
    for name in "flightsw", "ground", "sil":
        if (spec := find_spec(name)) is None:
            continue
        place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()))).resolve()
        if place.parent != root / name:
            sys.exit(
                f"aerobrake: {place} hides aerobrake's own package '{name}'; rename it, or move it "
                "off Python's path"
            )


def _main() -> None:
    import_module("sil.cli").main()


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that the command line starts quickly."""
    if name != "__path__":  # `from aerobrake import ...` looks this up on any module
        public = import_module("sil.api.public")
        if name == "__all__" or name in public.__all__:
            return getattr(public, name)
    raise AttributeError(f"module 'aerobrake' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__")]


_require_our_packages()
