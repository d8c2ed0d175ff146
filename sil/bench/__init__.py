"""The test bench: one case over the link, with its faults and commands."""
