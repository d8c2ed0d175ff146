"""Analysis of simulated cases: statistics, reports, replays and the published study."""
