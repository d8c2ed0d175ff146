"""Advice to operators: the flight software is told the recent past, and asked for the next burn."""
