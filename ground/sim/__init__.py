"""The truth simulation, the on-board configuration, and in-process flights for training."""
