"""Making models. Only this package needs torch."""
