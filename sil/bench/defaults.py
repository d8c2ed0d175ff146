"""The defaults of `run`, `sweep` and `stress`, shared by the command line and the Python API."""

SCENARIO = "odyssey"
CASES = 100
SEED = 2027
GUIDANCE = "ppo"
