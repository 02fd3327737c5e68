"""Route plans as graphs, and what a change of plan does to each node."""
