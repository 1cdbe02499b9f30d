"""Loopback stand-ins for a mail server, a product's backend and Aliyun."""

import asyncio
import json
import logging
import socket
import threading
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from aiosmtpd.smtp import SMTP


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.path).query))


@dataclass
class Reply:
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        answer = self.server.script.popleft() if self.server.script else self.server.answer
        with suppress(ConnectionError):
            self.reply(answer(request) if callable(answer) else answer)

    def do_GET(self):
        self.do_POST()

    def reply(self, reply):
        if reply == "drip":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nx-slow: ")
            while not self.server.closing.wait(0.02):
                self.wfile.write(b"a")
        elif reply == "hang":
            self.server.closing.wait()
        if not isinstance(reply, Reply):
            self.close_connection = True
            return
        content = b"" if reply.body is None else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"content-length": len(content), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass


class WebServer(ThreadingHTTPServer):
    """Answers from `script`, then with `answer`: a Reply, "hang", "drip", "drop" or a function."""

    request_queue_size = 64

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.script = deque()
        self.answer = Reply()
        self.closing = threading.Event()


@contextmanager
def web_server(tls=None):
    with WebServer() as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


class Mailbox:
    def __init__(self):
        self.envelopes = []
        self.refusals = {}
        self.on_mail = lambda: None

    @property
    def mails(self):
        return [message_from_bytes(e.content, policy=policy.default) for e in self.envelopes]

    @property
    def addresses(self):
        return sorted(address for envelope in self.envelopes for address in envelope.rcpt_tos)

    async def check_address(self, server, session, envelope, address, options):
        if address in self.refusals:
            return self.refusals[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def take(self, server, session, envelope):
        self.envelopes.append(envelope)
        self.on_mail()
        return "250 OK"


@contextmanager
def mail_server():
    mailbox = Mailbox()
    # aiosmtpd reads every attribute of its handler at each connection.
    handler = SimpleNamespace(handle_RCPT=mailbox.check_address, handle_DATA=mailbox.take)
    logging.getLogger("mail.log").setLevel(logging.WARNING)
    listener = socket.create_server(("127.0.0.1", 0))
    mailbox.port = listener.getsockname()[1]
    finished = threading.Event()

    async def serve():
        loop = asyncio.get_running_loop()
        server = await loop.create_server(
            lambda: SMTP(handler, hostname="mail.test", loop=loop), sock=listener
        )
        await asyncio.to_thread(finished.wait)
        server.close()

    # The loop never touches this thread, where Playwright may be running one.
    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        yield mailbox
    finally:
        finished.set()
        thread.join()


def mail_settings(port):
    return {
        "EMAIL_ENABLED": True,
        "EMAIL_BACKEND": "django.core.mail.backends.smtp.EmailBackend",
        "EMAIL_HOST": "127.0.0.1",
        "EMAIL_PORT": port,
        "DEFAULT_FROM_EMAIL": "Acme <billing@acme.example>",
    }
