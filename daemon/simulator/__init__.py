"""Seeded simulations of a terminal and a parcel network. They model mechanisms, and know no forecaster."""
