"""Monte Carlo campaigns: many cases flown over the link, on local cores or on a cluster."""

from sil.campaign.driver import Crew, Stopped, fly

__all__ = ["Crew", "Stopped", "fly"]
