"""The tests in Chromium. They are a package, so that they share one browser and close it when they end."""
