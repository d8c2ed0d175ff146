"""The scenario schema: its tables and keys, their ranges, and the shipped bodies."""
