"""Redis: the one commit, the stored format and exports."""
