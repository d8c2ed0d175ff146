"""The simulated world, what the flight side is told of it, and flights with no link."""
