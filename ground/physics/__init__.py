"""Models of the planet: gravity, atmosphere, reference frames, and orbits around it."""
