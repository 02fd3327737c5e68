"""An OAuth 2.0 server for the client credentials grant, which signs JWTs and serves its keys."""

import json
import secrets
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

ISSUER, AUDIENCE = "test-issuer", "kafka"


def _encoded(data):
    return urlsafe_b64encode(data).rstrip(b"=").decode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(200, self.server.keys())

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        client, secret = map(unquote_plus, b64decode(self.headers["Authorization"].split()[1]).decode().split(":"))
        self._answer(*self.server.grant(client, secret, form))

    def _answer(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class TokenServer(ThreadingHTTPServer):
    """Any client that knows `secret` gets a token that lasts `seconds`. `answer` replaces the status and content."""

    def __init__(self, secret, tls):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}/token"
        self.secret, self.seconds, self.answer, self.issued, self.forms = secret, 600, None, [], []
        self._key = rsa.generate_private_key(65537, 2048)

    def keys(self):
        numbers = self._key.public_key().public_numbers()
        public = {"n": _encoded(numbers.n.to_bytes(256)), "e": _encoded(numbers.e.to_bytes(3))}
        return {"keys": [{"kty": "RSA", "kid": "only", "alg": "RS256", "use": "sig"} | public]}

    def grant(self, client, secret, form):
        self.forms.append(form)
        if secret != self.secret or form["grant_type"] != "client_credentials":
            return 401, {"error": "invalid_client", "error_description": f"{secret} is wrong"}
        now = int(time.time())
        claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": client, "jti": secrets.token_hex(4)}
        parts = ({"alg": "RS256", "kid": "only"}, claims | {"iat": now, "exp": now + self.seconds + 1})
        signed = ".".join(_encoded(json.dumps(part).encode()) for part in parts)
        self.issued.append(f"{signed}.{_encoded(self._key.sign(signed.encode(), padding.PKCS1v15(), SHA256()))}")
        return self.answer or (200, {"access_token": self.issued[-1], "expires_in": self.seconds})

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
