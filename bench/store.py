"""Enough of S3 to keep a state and its lock, with a delay on every call."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

LATENCY = 0.05


@contextmanager
def slow_s3() -> Iterator[str]:
    objects: dict[str, bytes] = {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        @property
        def key(self) -> str:
            return urlsplit(self.path).path

        def answer(self, status: int, body: bytes = b"") -> None:
            time.sleep(LATENCY)
            self.send_response(status)
            self.send_header("ETag", f'"{hashlib.md5(objects.get(self.key, b"")).hexdigest()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command != "HEAD" else b"")

        def do_GET(self) -> None:
            if "list-type" in self.path:
                self.answer(200, b"<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>")
            elif self.key in objects:
                self.answer(200, objects[self.key])
            else:
                self.answer(404, b"<Error><Code>NoSuchKey</Code></Error>")

        do_HEAD = do_GET

        def do_PUT(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.headers["If-None-Match"] and self.key in objects:
                return self.answer(412, b"<Error><Code>PreconditionFailed</Code></Error>")
            objects[self.key] = body
            self.answer(200)

        def do_DELETE(self) -> None:
            objects.pop(self.key, None)
            self.answer(204)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
