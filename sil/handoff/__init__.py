"""Write and verify a hand-off: the folder of C, models and test vectors for an embedded team."""
