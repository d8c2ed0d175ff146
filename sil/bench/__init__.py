"""The test bench: the harness, the link, fault injection, campaigns and their stored results."""
