"""The site and the frame around its jobs: running them, their results and warnings, time and settings."""
