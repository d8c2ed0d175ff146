"""A reproduction of the study by Karumanchi et al. (2024): training, checks and figures."""
