"""The Python API that `import aerobrake` exposes: runs, sweeps and their results."""
