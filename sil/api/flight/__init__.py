"""The flight software as a Python object, for a team that owns the simulation loop."""
