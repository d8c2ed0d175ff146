"""All that `import aerobrake` gives."""

from flightsw.errors import InputError
from ground.physics.propagation import propagate
from ground.scenario import Scenario, load_scenario
from sil import __version__
from sil.advice.options import Option
from sil.api.advice import Advice, advise
from sil.api.runs import RunResults, open_run, resume, run
from sil.api.sweeps import SweepResults, resume_sweep, stress, sweep
from sil.campaign import Stopped

__all__ = [
    "Advice",
    "InputError",
    "Option",
    "RunResults",
    "Scenario",
    "Stopped",
    "SweepResults",
    "__version__",
    "advise",
    "load_scenario",
    "open_run",
    "propagate",
    "resume",
    "resume_sweep",
    "run",
    "stress",
    "sweep",
]
