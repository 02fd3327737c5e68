"""Monthly port throughput, a year ahead."""
