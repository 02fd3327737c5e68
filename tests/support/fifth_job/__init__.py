"""A whole job, which a test copies in beside the others: the sum of all nodes, by the hour."""
