"""The calls that `import aerobrake` gives, and that the command line is a layer over."""
