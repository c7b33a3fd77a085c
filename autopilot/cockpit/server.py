"""The server's process: the page's files, the door to its two sockets, and the camera's relay."""

import asyncio
import signal
import socket
import struct
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from multiprocessing.connection import Connection as Channel

from aiohttp import web

from autopilot.cockpit.cabin import Cabin
from autopilot.cockpit.certificate import tls_context
from autopilot.cockpit.messages import MAX_BYTES
from autopilot.cockpit.options import PAGE, Options, is_loopback
from autopilot.drivers.cockpit_line import ServerEnd

PING_S = 4.0
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class Door:
    def __init__(self, options: Options, cabin: Cabin) -> None:
        self._options, self._cabin = options, cabin

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._admit], client_max_size=MAX_BYTES)
        application.router.add_get("/", self._index)
        application.router.add_get("/flight", self._flight)
        application.router.add_get("/camera", self._video)
        application.router.add_static("/", PAGE)
        return application

    @web.middleware
    async def _admit(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        # Any site can point its own name at 127.0.0.1. On a network, the certificate stops that.
        if not (self._options.on_network or is_loopback(request.url.host or "")):
            raise web.HTTPForbidden(text="Open this page as localhost")
        response = await handler(request)
        response.headers.update(HEADERS)
        return response

    async def _index(self, _: web.Request) -> web.StreamResponse:
        return web.FileResponse(PAGE / "index.html")

    async def _flight(self, request: web.Request) -> web.StreamResponse:
        peer = await _accept(request)
        await self._cabin.attend(peer)
        return peer

    async def _video(self, request: web.Request) -> web.StreamResponse:
        """A frame for each message, so that none can wait in a buffer. A message is the page's token."""
        if (camera := self._cabin.camera) is None:
            raise web.HTTPNotFound
        peer, frame = await _accept(request), None
        with suppress(ConnectionError):
            async for message in peer:
                if self._options.on_network and not self._cabin.doorman.knows(str(message.data)):
                    break
                frame = await camera.after(frame)
                await peer.send_bytes(struct.pack("<d", frame.stamp_s) + frame.jpeg)
        return peer


async def _accept(request: web.Request) -> web.WebSocketResponse:
    """Browsers let any site open a socket, but say which it is."""
    if request.headers.get("Origin") != f"{request.scheme}://{request.host}":
        raise web.HTTPForbidden(text="Only this server's own page may connect")
    peer = web.WebSocketResponse(heartbeat=PING_S, max_msg_size=MAX_BYTES, compress=False, timeout=1.0)
    await peer.prepare(request)
    return peer


async def serve(options: Options, listener: socket.socket, line: ServerEnd) -> None:
    """Until the flight loop has ended."""
    cabin, ended = Cabin(options, line), asyncio.Event()

    def read_line() -> None:
        try:
            if bulletin := line.newest():
                cabin.hear(bulletin)
        except EOFError:
            ended.set()

    application = Door(options, cabin).application()
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    await web.SockSite(
        runner, listener, ssl_context=tls_context(options.folder) if options.on_network else None
    ).start()
    asyncio.get_running_loop().add_reader(line.end, read_line)
    async with asyncio.TaskGroup() as tasks:
        filming = cabin.camera and tasks.create_task(cabin.camera.run())
        await ended.wait()
        if filming:
            filming.cancel()
    asyncio.get_running_loop().remove_reader(line.end)
    await runner.cleanup()


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Hold and the motor stop stay in reach until it has landed
    front, listener, line = map(int, sys.argv[1:])
    with Channel(front) as channel:  # not on the command line, where a camera's password would show
        options = channel.recv()
    asyncio.run(serve(options, socket.socket(fileno=listener), ServerEnd(socket.socket(fileno=line))))


if __name__ == "__main__":
    main()
