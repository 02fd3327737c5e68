"""The model `workload`: a terminal's series follow from the work that is coming to its cranes."""
