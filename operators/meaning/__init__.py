"""The check of meaning: records that are each valid, and that together say something other than what was meant."""
