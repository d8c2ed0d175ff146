"""The flight C as a program for a processor: its sources, its tables, its build and its bounds."""
