"""The folder that an embedded team is given: writing it, and checking it."""
