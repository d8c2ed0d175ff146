"""The planet, its air and its clock, and orbits in them."""
