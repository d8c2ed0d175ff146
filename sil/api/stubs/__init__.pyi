# Installed as aerobrake-stubs, because a single-file module cannot carry a py.typed marker.
from sil.api.public import *  # noqa: F403
