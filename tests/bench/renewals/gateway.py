"""A gateway that costs next to nothing: it looks up replies that were signed beforehand.

Arguments: the port, the delay in seconds, and a JSON file of replies by order or agreement number.
"""

import asyncio
import json
import re
import sys
from pathlib import Path

LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
# A charge names its order before its agreement.
NUMBER = re.compile(rb"(?:out_trade_no|agreement_no)%22%3A%22(\w+)")
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"


class Gateway(asyncio.Protocol):
    def __init__(self, replies, delay):
        self.replies, self.delay, self.received = replies, delay, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.received += data
        head, ended, body = self.received.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if ended and len(body) >= int(length[1] if length else 0):
            self.received = b""
            number = NUMBER.search(body)
            reply = self.replies.get(number and number[1], NOT_FOUND)
            asyncio.get_running_loop().call_later(self.delay, self.transport.write, reply)


async def serve(port, delay, path):
    replies = {
        number.encode(): f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        for number, body in json.loads(Path(path).read_text()).items()
    }
    listen = asyncio.get_running_loop().create_server
    server = await listen(lambda: Gateway(replies, float(delay)), "127.0.0.1", port, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
