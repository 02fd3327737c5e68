"""One package for each job: from facts to a panel, and from a forecast to results and warnings."""
