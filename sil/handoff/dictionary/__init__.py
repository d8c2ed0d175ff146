"""The packet table, as a page and as an XTCE dictionary."""
