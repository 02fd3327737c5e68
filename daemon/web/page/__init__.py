"""The status page: static files, which get all that they show from the API."""
