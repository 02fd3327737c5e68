"""Settings, from options, then QUAYCAST_* variables, then a TOML file."""

import tomllib
from pathlib import Path
from typing import Any, Literal

import msgspec
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from ..operators.core.settings import SiteSettings
from ..operators.jobs.catalogue import OUTPUT_TOPICS
from ..operators.records.kinds import KINDS
from .errors import UserError
from .inputs.settings import Input
from .plugins.limits import PluginLimits

INTERNAL_TOPIC = "by-site"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="QUAYCAST_", env_nested_delimiter="__", extra="forbid")

    kafka: str = Field(default="127.0.0.1:9092", description="Brokers, as host:port with commas between.")
    kafka_tls: bool = Field(default=False, description="Whether to use TLS. A CA or certificate file implies it.")
    kafka_ca_file: Path | None = Field(default=None, description="Authorities to trust, instead of the system's.")
    kafka_cert_file: Path | None = Field(default=None, description="The client's certificate, for mutual TLS.")
    kafka_key_file: Path | None = Field(default=None, description="That certificate's private key.")
    kafka_sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = Field(
        default=None, description="The SASL mechanism."
    )
    kafka_username: str | None = Field(default=None, description="The SASL user, or the OIDC client's id.")
    kafka_password_file: Path | None = Field(default=None, description="A file that holds its password or secret.")
    kafka_oauth_token_url: str | None = Field(
        default=None, pattern=r"^https?://[^@/\s]+(/\S*)?$", description="For OAUTHBEARER by OIDC: the token endpoint."
    )
    kafka_oauth_scope: str | None = Field(default=None, description="The scope to ask it for.")
    kafka_oauth_ca_file: Path | None = Field(default=None, description="Authorities to trust for it.")
    kafka_aws_region: str | None = Field(
        default=None, pattern=r"^[a-z0-9-]+$", description="For OAUTHBEARER by MSK IAM: the region. It implies TLS."
    )
    redis: SecretStr = Field(
        default=SecretStr("redis://127.0.0.1:6379/0"),
        description="A redis://, rediss:// or unix:// URL. With `redis_sentinels`, its host names the service.",
    )
    redis_password_file: Path | None = Field(default=None, description="A file that holds Redis's password.")
    redis_sentinels: str | None = Field(default=None, description="Sentinels, as host:port with commas between.")
    redis_cluster: bool = Field(default=False, description="Whether `redis` is a node of a Redis Cluster.")
    group: str = Field(
        default="quaycast", pattern=r"^[\w.-]+$", description="The consumer group, and the prefix of Redis keys."
    )
    topic_prefix: str = Field(default="quaycast.", pattern=r"^[\w.-]*$", description="Goes before each topic's name.")
    topics: dict[str, str] = Field(default={}, description="Full topic names that replace the prefixed defaults.")
    inputs: list[Input] = Field(default=[], description="More input topics, read as their producers write them.")
    schema_registry: str | None = Field(default=None, pattern="^https?://", description="A schema registry's URL.")
    schema_registry_auth_file: Path | None = Field(default=None, description="A file that holds USER:PASSWORD for it.")
    schema_registry_ca_file: Path | None = Field(default=None, description="Authorities to trust for it.")
    partitions: int = Field(default=6, ge=1, le=10_000, description="Partitions of the topics that quaycast creates.")
    replication: int | None = Field(
        default=None, ge=1, le=32_767, description="Their replicas, if not one on each broker up to three."
    )
    session_seconds: float = Field(
        default=30, ge=1, le=3600, description="Silence after which a worker loses its sites."
    )
    host: str = Field(default="127.0.0.1", description="Where the probes and metrics listen.")
    port: int = Field(default=8080, ge=0, le=65535, description="Their port.")
    token_file: Path | None = Field(default=None, description="A file with a bearer token for all but the probes.")
    max_series: int = Field(default=20_000, ge=100, description="The most metric series that one worker exports.")
    trainer_seconds: float = Field(default=1800, gt=0, le=10**6, description="How long one challenge may take.")
    plugin_seconds: float = Field(
        default=PluginLimits().seconds,
        gt=0,
        le=10**5,
        description="How long a plug-in may take to load or to forecast. Fitting may take ten times as long.",
    )
    plugin_megabytes: int = Field(
        default=PluginLimits().megabytes, ge=256, le=10**7, description="The most memory that a plug-in may hold."
    )
    pretrained_model: str = Field(
        default="amazon/chronos-2", min_length=1, description="Chronos-2's folder, or its name on the Hugging Face hub."
    )
    log_format: Literal["auto", "json", "text"] = Field(default="auto", description="`auto` is text on a terminal.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(default="info", description="The least logged.")
    site: str | None = Field(default=None, description="The site of records that name none.")
    defaults: dict[str, Any] = Field(default={}, description="Site settings, for all sites.")
    sites: dict[str, dict[str, Any]] = Field(default={}, description="Site settings, by site.")

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], *sources: PydanticBaseSettingsSource, **named: PydanticBaseSettingsSource
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The file's values are passed in as arguments, and variables come before them.
        return named["env_settings"], named["init_settings"]

    @property
    def plugin_limits(self) -> PluginLimits:
        return PluginLimits(self.plugin_seconds, self.plugin_megabytes)

    def topic(self, name: str) -> str:
        return self.topics.get(name, self.topic_prefix + name)

    def input_topics(self) -> dict[str, list[Input]]:
        """Every topic that intake reads, by its full name, with the tables that say how."""
        ours = {self.topic(kind): [Input(topic=self.topic(kind), kind=kind)] for kind in KINDS}
        return ours | {one.topic: [each for each in self.inputs if each.topic == one.topic] for one in self.inputs}

    def as_site_record(self, site: str) -> dict[str, Any]:
        """The configured settings that a `sites` record can carry."""
        fields = self.defaults | self.sites.get(site, {})
        return {name: fields[name] for name in ("timezone", "absent", "country", "shifts") if name in fields}

    def of_site(self, site: str, **overrides: Any) -> SiteSettings:
        fields = _merged(_merged(self.defaults, self.sites.get(site, {})), overrides)
        try:
            return msgspec.convert(fields, SiteSettings, strict=False)
        except msgspec.ValidationError as error:
            raise UserError(f"A site setting is wrong: {str(error).replace('`$.', '`')}.") from None


def load_settings(config: Path | None = None, **options: Any) -> Settings:
    try:
        in_file = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
        settings = Settings(**in_file)
        given = {name: value for name, value in options.items() if value is not None}
        settings = settings.model_copy(update=dict(_only(Settings(), given)))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise UserError(f"{config} is not valid TOML: {error}.") from None
    except SettingsError as error:
        raise UserError(f"A QUAYCAST_ variable is wrong: {error}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        problem = (
            "there is no such setting"
            if first["type"] == "extra_forbidden"
            else first["msg"].removeprefix("Value error, ")
        )
        raise UserError(f"The setting `{'.'.join(map(str, first['loc']))}` is wrong: {problem}.") from None
    if unknown := settings.topics.keys() - {*KINDS, INTERNAL_TOPIC, *OUTPUT_TOPICS}:
        raise UserError(f"The setting `topics` names {min(unknown)!r}, which is none of quaycast's topics.")
    if not settings.schema_registry and any(source.format == "registry" for source in settings.inputs):
        raise UserError("An input with the format `registry` needs the setting `schema_registry`.")
    for topic, sources in settings.input_topics().items():
        if len({source.format for source in sources}) > 1:
            raise UserError(f"The inputs for the topic {topic!r} differ in `format`.")
    for site in ("", *settings.sites):
        settings.of_site(site)
    return settings


def _only(blank: Settings, given: dict[str, Any]) -> dict[str, Any]:
    """The options, checked as their settings are."""
    for name, value in given.items():
        Settings.__pydantic_validator__.validate_assignment(blank, name, value)
    return {name: getattr(blank, name) for name in given}


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    both = {
        name: _merged(base[name], value)
        for name, value in over.items()
        if isinstance(value, dict) and isinstance(base.get(name), dict)
    }
    return base | over | both


def read_secret(path: Path | None) -> str | None:
    return path.read_text("utf-8").strip("\r\n") if path else None
