"""Readers of the orbits that navigators and their tools write."""
