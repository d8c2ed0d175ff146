"""Build the flight C as a program for a target processor: its sources, tables and toolchains."""
