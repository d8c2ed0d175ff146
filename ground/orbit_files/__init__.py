"""Readers of the orbit file formats that navigation teams and their tools write."""
