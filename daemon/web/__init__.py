"""HTTP: probes, metrics, the API and the status page."""
