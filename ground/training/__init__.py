"""Making models. Only its learners need torch."""
