"""What stays on Earth: scenarios, the simulated truth, training and reconstruction."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ground.propagation import propagate
    from ground.scenario import load_scenario

__all__ = ["load_scenario", "propagate"]

_HOMES = {"load_scenario": "ground.scenario", "propagate": "ground.propagation"}


def __getattr__(name: str) -> Any:
    """Load these on first use, so that importing one small module stays quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'ground' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
