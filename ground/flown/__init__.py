"""Missions as they were flown, and the air that fits them."""
