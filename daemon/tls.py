"""The TLS context of every client that Python itself connects."""

import ssl
from pathlib import Path

from .errors import UserError


def tls_context(ca_file: Path | None, cert_file: Path | None = None, key_file: Path | None = None) -> ssl.SSLContext:
    """Verifies the server's chain and name, against `ca_file` or else the system's authorities."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            # With no password given, OpenSSL would wait at the terminal for an encrypted key's.
            context.load_cert_chain(cert_file, key_file, password="")
    except OSError as error:
        files = ", ".join(str(file) for file in (ca_file, cert_file, key_file) if file)
        raise UserError(f"The TLS files ({files}) cannot be loaded: {error}.") from None
    # From Python 3.13 this is on, and refuses certificates without key identifiers, such as Strimzi's.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
