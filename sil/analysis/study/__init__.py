"""The published study (Karumanchi et al. 2024), redone: training, checks and figures."""
