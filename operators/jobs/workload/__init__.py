"""The workload job: lifts, gangs, vehicles and yard cranes for each coming shift."""
