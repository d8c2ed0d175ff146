"""Advice to operators: run the flight software over the recent passes to get the next burn."""
