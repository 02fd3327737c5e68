"""Numerical routines that several models use, each written once."""
