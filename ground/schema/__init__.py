"""What a scenario may hold: its tables, their ranges, and the bodies that it can name."""
