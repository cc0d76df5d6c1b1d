"""Fakes of OpenBao's transit engine and of an Azure key vault, behind a proxy of their own.

Usage: key-services.py CERTIFICATE KEY. Prints its port. A "ciphertext" is the key after four letters.
"""

import json
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
CHALLENGE = 'Bearer authorization="https://login.keys.test/tenant", resource="https://keys.test"'
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(*sys.argv[1:])


class Services(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        """Serves the tunnel itself, whatever its host."""
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with tls.wrap_socket(self.connection, server_side=True) as tunnel:
            Services(tunnel, self.client_address, self.server)
        self.close_connection = True

    def do_POST(self):
        given = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        token = self.headers["X-Vault-Token"] or self.headers["Authorization"]
        match token, [part for part in self.path.split("?")[0].split("/") if part]:
            case "token", ["v1", "transit", "datakey", "plaintext", "state"]:
                answer = {"data": {"plaintext": KEY, "ciphertext": "wrap" + KEY}}
            case "token", ["v1", "transit", "decrypt", "state"]:
                answer = {"data": {"plaintext": given["ciphertext"][4:]}}
            case "Bearer token", ["keys", "state", "encrypt"]:
                kid = "https://vault.keys.test/keys/state/v7"
                answer = {"kid": kid, "value": "wrap" + given["value"], "iv": "_-_-", "tag": "-_8"}
            case "Bearer token", ["keys", "state", "v7", "decrypt"] if given["iv"] + given["tag"] == "_-_--_8":
                answer = {"value": given["value"][4:]}
            case _:
                answer = {}
        body = json.dumps(answer).encode()
        self.send_response(200 if answer else 401)
        self.send_header("WWW-Authenticate", CHALLENGE)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_PUT = do_POST

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Services)
print(server.server_port, flush=True)
server.serve_forever()
