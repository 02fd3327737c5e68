"""Apache Kafka with its authorizer on, and a listener for each way in. Plain text is the administrator's."""

import json
import subprocess
from pathlib import Path

from kafka.admin import (
    ACL,
    ACLFilter,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourcePatternFilter,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from .brokers import JARS, QUICK_START, KafkaCluster
from .certificates import BareAuthority
from .services import wait_until
from .token_server import AUDIENCE, ISSUER, TokenServer

# With characters that each of the mechanisms has to escape.
PASSWORD = "pass phrase:+%=,/&"
# The administrator's equal, and a user who has only what a test grants.
USER, LIMITED_USER = "trusted", "limited"
WAYS = ("TLS", "mutual TLS", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
_SECURITY = "org.apache.kafka.common.security"


class SecuredKafka(KafkaCluster):
    def __init__(self, folder, size=1):
        self.authority = BareAuthority(folder)
        self.tokens = TokenServer(PASSWORD, self.authority.server_context())
        (keys := folder / "jwks.json").write_text(json.dumps(self.tokens.keys()))
        policy = Path(__file__).with_name("java") / "ManagedTopicPolicy.java"
        subprocess.run(["javac", "-proc:none", "-cp", f"{JARS}/*", "-d", folder, policy], check=True)
        sasl = {
            "plain.sasl.jaas.config": f'{_SECURITY}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
            "scram-sha-256.sasl.jaas.config": f"{_SECURITY}.scram.ScramLoginModule required;",
            "scram-sha-512.sasl.jaas.config": f"{_SECURITY}.scram.ScramLoginModule required;",
            "oauthbearer.sasl.jaas.config": f"{_SECURITY}.oauthbearer.OAuthBearerLoginModule required;",
            "oauthbearer.sasl.server.callback.handler.class": (
                f"{_SECURITY}.oauthbearer.OAuthBearerValidatorCallbackHandler"
            ),
            # The broker then ends a connection whose token has expired.
            "oauthbearer.connections.max.reauth.ms": 3_600_000,
            "sasl.enabled.mechanisms": ",".join(WAYS[2:]),
        }
        properties = {f"listener.name.sasl.{name}": value for name, value in sasl.items()} | {
            "sasl.oauthbearer.jwks.endpoint.url": keys.as_uri(),
            "sasl.oauthbearer.expected.issuer": ISSUER,
            "sasl.oauthbearer.expected.audience": AUDIENCE,
            "sasl.oauthbearer.clock.skew.seconds": 0,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.authority.issue("broker")[2],
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.authority.file,
            "listener.name.mutual.ssl.client.auth": "required",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{USER};User:CN={USER}",
            "create.topic.policy.class.name": policy.stem,
        }
        allowed_keys = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys.as_uri()}"
        options = (*QUICK_START, allowed_keys, "-cp", f"{JARS}/*:{folder}")
        super().__init__(folder, size, properties, {"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL"}, options)

    def __enter__(self):
        self.tokens.__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        super().__exit__()
        self.tokens.__exit__()

    def add_scram_users(self):
        with self.admin() as client:
            for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
                users = [UserScramCredentialUpsertion(user, mechanism, PASSWORD) for user in (USER, LIMITED_USER)]
                client.alter_user_scram_credentials(users)

    def settings(self, way, folder, user=USER):
        """The settings of a client that comes in that way. Its password is a new file in `folder`."""
        trust = {"kafka_ca_file": str(self.authority.file)}
        if way == "TLS":
            return trust | {"kafka": self.address_of("TLS")}
        if way == "mutual TLS":
            certificate, key, _ = map(str, self.authority.issue(user))
            return trust | {"kafka": self.address_of("MUTUAL"), "kafka_cert_file": certificate, "kafka_key_file": key}
        (password := folder / "kafka-password").write_text(f"{PASSWORD}\n")
        sasl = {"kafka_sasl": way, "kafka_username": user, "kafka_password_file": str(password)}
        oidc = {"kafka_oauth_token_url": self.tokens.url, "kafka_oauth_ca_file": str(self.authority.file)}
        return trust | {"kafka": self.address_of("SASL")} | sasl | (oidc if way == "OAUTHBEARER" else {})

    def grant_only(self, rights):
        """Leaves the limited user with these (operation, kind of resource, name) rights."""
        user, allow = f"User:{LIMITED_USER}", ACLPermissionType.ALLOW
        wanted = {
            ACL(user, "*", ACLOperation[operation], allow, ResourcePattern(ResourceType[kind], name))
            for operation, kind, name in rights
        }
        anywhere = ResourcePatternFilter(ResourceType.ANY, None, ACLResourcePatternType.ANY)
        everything = ACLFilter(user, None, ACLOperation.ANY, allow, anywhere)
        with self.admin() as client:
            held = set(client.describe_acls(everything)[0])
            if surplus := held - wanted:
                client.delete_acls(list(surplus))
            if lacking := wanted - held:
                client.create_acls(list(lacking))
            wait_until(lambda: set(client.describe_acls(everything)[0]) == wanted, "the ACLs", pause=0.01)
