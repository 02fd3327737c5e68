"""Rosters: the fewest people on each shift who cover each hour."""
