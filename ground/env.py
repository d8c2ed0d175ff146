"""Importing this module registers `Aerobrake-v0` with Gymnasium."""

import gymnasium

from ground.sim.environment import AerobrakeEnv, AerobrakeVectorEnv

__all__ = ["AerobrakeEnv", "AerobrakeVectorEnv"]

gymnasium.register(
    "Aerobrake-v0",
    entry_point=f"{__name__}:AerobrakeEnv",
    vector_entry_point=f"{__name__}:AerobrakeVectorEnv",
)
