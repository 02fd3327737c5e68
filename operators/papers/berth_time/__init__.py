"""The berth-time paper: principal components, an extreme learning machine, and an improved particle swarm."""
