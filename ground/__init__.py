"""What stays on Earth: scenarios, the simulated truth, training and reconstruction."""
