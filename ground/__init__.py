"""The ground software: scenarios, the truth simulation, training and reconstruction."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ground.propagation import propagate
    from ground.scenario import load_scenario

__all__ = ["load_scenario", "propagate"]

_MODULES = {"load_scenario": "ground.scenario", "propagate": "ground.propagation"}


def __getattr__(name: str) -> Any:
    """Import the public functions on first use, so that importing a submodule stays fast."""
    if name not in _MODULES:
        raise AttributeError(f"module 'ground' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
