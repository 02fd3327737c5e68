"""Input records: their types, their checks, and their form as columns."""
