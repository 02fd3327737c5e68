"""A regular package, because a dependency of the peers installs one of the same name."""
