"""One package for each paper's own method."""
