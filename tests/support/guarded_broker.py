"""A front for the broker that demands mutual TLS and SASL, which the emulator itself does not."""

import socket
import socketserver
import ssl
import struct
import threading
from contextlib import contextmanager, suppress

from scramp import ScramException, ScramMechanism

USER, PASSWORD = "quaycast", "pass-phrase-for-tests"
_API_VERSIONS, _SASL_HANDSHAKE, _SASL_AUTHENTICATE = 18, 17, 36
_AUTHENTICATION_FAILED = 58


def _read_frame(stream):
    size = stream.read(4)
    return stream.read(int.from_bytes(size)) if len(size) == 4 else b""


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128, number >> 7])


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        self.is_authenticated, self.scram = False, None
        with suppress(OSError):
            client = self.server.tls.wrap_socket(self.request, server_side=True)
            with client, socket.create_connection(("127.0.0.1", self.server.broker_port)) as broker:
                from_client, from_broker = client.makefile("rb"), broker.makefile("rb")
                while request := _read_frame(from_client):
                    key, version = struct.unpack(">hh", request[:4])
                    if key in (_SASL_HANDSHAKE, _SASL_AUTHENTICATE):
                        body = request[10 + int.from_bytes(request[8:10]) :]
                        answer = self._handshake(body) if key == _SASL_HANDSHAKE else self._authenticate(body, version)
                        response = request[4:8] + answer
                    elif self.is_authenticated or key == _API_VERSIONS:
                        broker.sendall(len(request).to_bytes(4) + request)
                        response = _read_frame(from_broker).replace(*self.server.addresses)
                    else:
                        return
                    client.sendall(len(response).to_bytes(4) + response)

    def _handshake(self, body):
        if (name := body[2:].decode()) != "PLAIN":
            mechanism = ScramMechanism(name)
            self.scram = mechanism.make_server(lambda _: mechanism.make_auth_info(PASSWORD))
        return struct.pack(">hi", 0, 1) + body

    def _authenticate(self, body, version):
        is_flexible = version >= 2
        said = (body[2 + (body[1] > 127) : -1] if is_flexible else body[4:]).decode()
        try:
            error, reply = 0, self._reply_to(said).encode()
        except (ScramException, PermissionError):
            error, reply = _AUTHENTICATION_FAILED, b""
        if is_flexible:
            return b"\0" + error.to_bytes(2) + b"\0" + _varint(len(reply) + 1) + reply + bytes(9)
        return struct.pack(">hhi", error, -1, len(reply)) + reply + bytes(8 * version)

    def _reply_to(self, said):
        if self.scram and said.startswith("n,"):
            self.scram.set_client_first(said)
            return self.scram.get_server_first()
        if self.scram:
            self.scram.set_client_final(said)
        elif said.split("\0")[1:] != [USER, PASSWORD]:
            raise PermissionError
        self.is_authenticated = True
        return self.scram.get_server_final() if self.scram else ""


@contextmanager
def guarded(broker_port, certificate, key):
    """Yields its address. The broker's own is replaced in each response, so clients never go round it."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.daemon_threads, server.block_on_close, server.broker_port = True, False, broker_port
        server.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
        server.tls.load_cert_chain(certificate, key)
        server.tls.verify_mode = ssl.CERT_REQUIRED
        server.addresses = [b"127.0.0.1" + port.to_bytes(4) for port in (broker_port, server.server_address[1])]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()
