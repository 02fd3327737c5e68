"""Tokens for SASL OAUTHBEARER: by OAuth 2.0's client credentials grant (RFC 6749, 4.4), or signed for MSK IAM."""

import logging
import threading
import time
import urllib.request
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from http.client import HTTPException
from pathlib import Path
from typing import Annotated
from urllib.error import HTTPError
from urllib.parse import quote, urlencode

import msgspec
from kafka.net.sasl.oauth import AbstractTokenProvider

from ..errors import UserError
from ..settings import Settings, read_secret
from ..tls import tls_context
from .errors import KafkaAwayError

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 5

# A token, and the Unix time at which it expires.
Token = tuple[str, float]


class _Grant(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(min_length=1)]
    # A server need not say. A short guess only costs more requests.
    expires_in: Annotated[float, msgspec.Meta(gt=0, le=1e10)] = 60


class _Refusal(msgspec.Struct):
    # Only the code is shown, since a description may repeat the secret.
    error: Annotated[str, msgspec.Meta(pattern=r"^[a-z_]{1,40}$")]


@dataclass(frozen=True)
class ClientCredentials:
    url: str
    client_id: str
    secret_file: Path
    scope: str | None
    ca_file: Path | None

    def __call__(self) -> Token:
        form = {"grant_type": "client_credentials"} | ({"scope": self.scope} if self.scope else {})
        request = urllib.request.Request(self.url, urlencode(form).encode(), {"Accept": "application/json"})
        pair = ":".join(quote(part or "", safe="") for part in (self.client_id, read_secret(self.secret_file)))
        request.add_unredirected_header("Authorization", f"Basic {b64encode(pair.encode()).decode()}")
        asked = time.time()
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS, context=tls_context(self.ca_file)) as answer:
                grant = msgspec.json.decode(answer.read(), type=_Grant, strict=False)
        except HTTPError as error:
            problem = f"refused the client {self.client_id!r} (HTTP {error.code}{_code_of(error)})"
        except (OSError, HTTPException) as error:
            problem = f"cannot be reached: {getattr(error, 'reason', error)}"
        except msgspec.MsgspecError:
            problem = "did not answer with an access token"
        else:
            return grant.access_token, asked + grant.expires_in
        raise KafkaAwayError(f"The token server at {self.url} {problem}.")


def _code_of(error: HTTPError) -> str:
    try:
        return f", {msgspec.json.decode(error.read(), type=_Refusal).error}"
    except (msgspec.MsgspecError, OSError, HTTPException):
        return ""


@dataclass(frozen=True)
class MskIam:
    region: str

    def __call__(self) -> Token:
        try:
            from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise UserError("`kafka_aws_region` needs the extra `msk`: install quaycast[msk].") from None
        # At debug, it logs the session token and the signature.
        logging.getLogger("botocore").setLevel(logging.WARNING)
        try:
            token, expiry_ms = MSKAuthTokenProvider.generate_auth_token(self.region)
        except AttributeError:  # The signer uses the credentials without looking whether there are any.
            raise KafkaAwayError("MSK IAM found no AWS credentials.") from None
        except (BotoCoreError, ClientError, ValueError) as error:
            raise KafkaAwayError(f"MSK IAM cannot use the AWS credentials: {str(error).rstrip('.')}.") from None
        return token, expiry_ms / 1000


class TokenProvider(AbstractTokenProvider):
    """Renews a token at half its life, so librdkafka, which asks at four fifths, always gets a new one."""

    def __init__(self, issue: Callable[[], Token], clock: Callable[[], float] = time.time) -> None:
        self._issue, self._clock, self._lock = issue, clock, threading.Lock()
        self._token: Token = ("", 0)
        self._renewal = 0.0

    def current(self) -> Token:
        with self._lock:
            if (now := self._clock()) >= self._renewal:
                try:
                    self._token = self._issue()
                except KafkaAwayError as error:
                    if self._clock() >= self._token[1]:
                        raise
                    log.warning("%s The last token is still valid.", error)
                self._renewal = (now + self._token[1]) / 2
            return self._token

    def token(self) -> str:  # pyright: ignore[reportIncompatibleMethodOverride]
        """kafka-python's callback."""
        return self.current()[0]

    def refresh(self, _config: str | None) -> Token:
        """librdkafka's callback. It tries again after a failure, but drops the exception."""
        try:
            return self.current()
        except (UserError, OSError) as error:
            log.warning("No token for Kafka: %s", error)
            raise


# All clients of a process share a token.
_provider_of = cache(TokenProvider)


def token_provider(settings: Settings) -> TokenProvider:
    url, client_id, secret_file = settings.kafka_oauth_token_url, settings.kafka_username, settings.kafka_password_file
    if settings.kafka_aws_region and not url:
        return _provider_of(MskIam(settings.kafka_aws_region))
    if settings.kafka_aws_region or not url:
        raise UserError("OAUTHBEARER needs either `kafka_oauth_token_url` or `kafka_aws_region`, and not both.")
    if not (client_id and secret_file):
        raise UserError("OIDC needs the client's id in `kafka_username`, and its secret in `kafka_password_file`.")
    scope, ca_file = settings.kafka_oauth_scope, settings.kafka_oauth_ca_file
    return _provider_of(ClientCredentials(url, client_id, secret_file, scope, ca_file))
