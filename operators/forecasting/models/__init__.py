"""quaycast's own forecasters."""
