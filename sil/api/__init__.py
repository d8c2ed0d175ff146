"""The Python API that `import aerobrake` exposes. The command line is built on it."""
