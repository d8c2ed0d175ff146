"""Autonomous aerobraking guidance: fly campaigns and trade studies, and ask for a burn.

>>> import aerobrake
>>> flown = aerobrake.run("odyssey", cases=20, settings={"vehicle.mass_kg": 500})
>>> flown.cases["days"]
"""

from sil.api.public import *  # noqa: F403
from sil.api.public import __all__ as __all__
