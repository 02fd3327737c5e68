"""A terminal's coming hours, sampled from its ships' stays and its gate's rhythm, and shared out among its machines."""
