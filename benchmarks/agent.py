"""A webhook agent. It prints its address, never answers /slow, answers /busy after 2 seconds, sends
N bytes at /bytes/N, and lists its calls at a GET.
"""

import asyncio
import json
import re
import time

DUE_TIME = re.compile(rb'"scheduled_for": ?"(.*?)"')
EVENT_NUMBER = re.compile(rb'"number": ?(\d+)')
SIZE = re.compile(rb"POST /bytes/(\d+)")
FIRST_BYTES: dict[str, float] = {}


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            if head.startswith(b"GET"):
                reply = json.dumps(FIRST_BYTES).encode()
            else:
                arrived, reply = time.time(), b"Done"
                body = await reader.readexactly(int(re.findall(rb"(?i)-length: (\d+)", head)[0]))
                if size := SIZE.match(head):
                    reply = b"x" * int(size[1])
                elif found := EVENT_NUMBER.search(body) or DUE_TIME.search(body):
                    FIRST_BYTES[found[1].decode()] = arrived
            if b" /busy " in head:
                await asyncio.sleep(2)
            if b" /slow " not in head:
                start = b"HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ncontent-length: %d\r\n\r\n"
                writer.write(start % len(reply) + reply)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def serve() -> None:
    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", flush=True)
    await server.serve_forever()


asyncio.run(serve())
