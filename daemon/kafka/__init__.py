"""Kafka outside the worker's loop: client settings, topics, and plain reading and writing."""
