"""Finding, writing, quantising and importing models."""
