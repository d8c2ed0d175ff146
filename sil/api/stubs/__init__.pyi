# Installed as aerobrake-stubs, since a module that is one file cannot be marked as typed.
from sil.api.public import *  # noqa: F403
