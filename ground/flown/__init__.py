"""Data from real aerobraking missions, and the reconstruction of density from those data."""
