"""Flying cases: the harness, the link and its faults, campaigns, and the folders of results."""
