"""Training of policies, surrogates and the corridor law. Only the networks need torch."""
