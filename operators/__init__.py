"""The domain: no Kafka, Redis, files, wall clock or environment."""
