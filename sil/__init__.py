"""What joins the flight side to the ground: campaigns, reports, latency and the hand-off."""

__version__ = "0.3.0"
