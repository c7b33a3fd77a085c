"""Speaks to a cockpit on this machine as its page does. They share the monotonic clock."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from itertools import count

import aiohttp


def input_at(now_s, **changes):
    """Of a healthy keyboard at rest."""
    times = {"sent_s": now_s, "read_s": now_s, "seen_s": now_s, "video_s": None}
    return (
        {"kind": "input", "device": "keyboard", "plugged": 0, "grip": False, "sticks": (0, 0, 0, 0)}
        | times
        | changes
    )


class Page:
    def __init__(self, socket):
        self.socket, self.reports, self._sequence = socket, [], count()

    async def say(self, message):
        await self.socket.send_json({"sequence": next(self._sequence)} | message)

    async def move(self, **changes):
        """Returns when it was sent."""
        await self.say(input_at(now_s := time.monotonic(), **changes))
        return now_s

    async def order(self, command):
        await self.say({"kind": "order", "command": command, "sent_s": time.monotonic()})

    async def pair(self, timeout_s=20, **secret):
        """Returns the answer."""
        first = len(self.reports)
        await self.say({"kind": "pair", **secret})
        await self.until(lambda _: any(report["pairing"] for report in self.reports[first:]), timeout_s)
        return next(report["pairing"] for report in self.reports[first:] if report["pairing"])

    async def until(self, condition, timeout_s=20):
        async with asyncio.timeout(timeout_s):
            while not (self.reports and condition(self.reports[-1])):
                await asyncio.sleep(0.01)
        return self.reports[-1]

    async def listen(self):
        async for message in self.socket:
            self.reports.append(json.loads(message.data))


@asynccontextmanager
async def opened(url, path="flight", listening=True, origin=None, ssl=True):
    async with (
        aiohttp.ClientSession() as session,
        session.ws_connect(url + path, origin=origin or url.rstrip("/"), ssl=ssl) as socket,
    ):
        page = Page(socket)
        page.listener = asyncio.create_task(page.listen() if listening else asyncio.sleep(0))
        try:
            yield page
        finally:
            page.listener.cancel()
