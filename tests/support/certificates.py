import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import trustme
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def self_signed(folder, name="127.0.0.1"):
    """A file with a new certificate and its new authority, and a file with its key."""
    authority = trustme.CA()
    issued = authority.issue_cert(name)
    chain, key = folder / f"{name}.pem", folder / f"{name}.key"
    chain.write_bytes(issued.cert_chain_pems[0].bytes() + authority.cert_pem.bytes())
    key.write_bytes(issued.private_key_pem.bytes())
    return chain, key


class BareAuthority:
    """Issues certificates with no key identifiers or key usage, as Strimzi does, which strict X.509 checks refuse."""

    def __init__(self, folder):
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        self.file = folder / "authority.pem"
        self.file.write_bytes(self._sign("authority", self._key, x509.BasicConstraints(ca=True, path_length=None)))

    def issue(self, name):
        """A file with a certificate for loopback, one with its key, and one with both."""
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._sign(name, key, x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]))
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        files = [self._folder / f"{name}.{ending}" for ending in ("crt", "key", "pem")]
        for file, content in zip(files, (certificate, private, private + certificate), strict=True):
            file.write_bytes(content)
        return files

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.issue("server")[2])
        return context

    def _sign(self, name, key, extension):
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={text}") for text in (name, "authority"))
        now, day = datetime.now(UTC), timedelta(1)
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        return builder.add_extension(extension, False).sign(self._key, SHA256()).public_bytes(Encoding.PEM)


def check_strictly(monkeypatch):
    """Gives this process the default TLS context of Python 3.13 and later."""
    create = ssl.create_default_context

    def strict(*arguments, **named):
        context = create(*arguments, **named)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
