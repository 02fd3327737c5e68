"""Kafka's failures, told apart by whether waiting can help."""

from ..errors import UserError


class KafkaAwayError(UserError):
    """Kafka cannot be used now, and may be later. A worker that is starting waits for it."""


class NotAllowedError(UserError):
    def __init__(self, operation: str, resource: str) -> None:
        super().__init__(f"Kafka does not allow {operation} on {resource}; grant that to quaycast's user.")
