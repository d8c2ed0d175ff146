"""Monte Carlo campaigns: many cases flown over the link, on local cores or on a cluster."""

from sil.bench.campaign.driver import Stopped, Workers, fly

__all__ = ["Stopped", "Workers", "fly"]
