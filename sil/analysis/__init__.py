"""What is made of flown cases: statistics, reports, replays and the study."""
