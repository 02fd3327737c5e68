"""Redis, as the settings name it."""

from urllib.parse import urlsplit

from ..state.connection import Client, connect
from .errors import UserError
from .settings import Settings, read_secret


def open_redis(settings: Settings) -> Client:
    password = read_secret(settings.redis_password_file)
    try:
        return connect(settings.redis.get_secret_value(), password, settings.redis_sentinels, settings.redis_cluster)
    except (ValueError, TypeError):
        # The library's own message could repeat the password.
        raise UserError(
            "`redis` should look like redis://HOST:6379/0, and `redis_sentinels` like HOST:26379."
        ) from None


def redis_problem(settings: Settings, error: Exception) -> str:
    url = urlsplit(settings.redis.get_secret_value())
    place = url.netloc.rpartition("@")[2] or url.path
    # Sentinel's message goes on to list its connections' settings.
    return f"Redis at {place} cannot be used: {str(error).partition(' : ')[0].rstrip('.')}."
