"""Reads the drone's MJPEG stream, and keeps only its newest frame."""

import asyncio
import time
from typing import NamedTuple

import aiohttp

MAX_FRAME_BYTES = 8 << 20
SILENCE_S, RETRY_S = 2.0, 0.5
START, END, SCAN = b"\xff\xd8\xff", b"\xff\xd9", 0xDA


class Frame(NamedTuple):
    stamp_s: float  # when it reached us
    jpeg: bytes


class Splitter:
    """Finds the pictures by their own markers.

    Cameras get the multipart framing wrong in many ways, and it would hold each frame until the next.
    """

    def __init__(self) -> None:
        self._data = bytearray()
        self._searched = 0  # for the end of the picture that the data starts with
        self._skipped = 0  # of its headers

    def newest(self, chunk: bytes) -> bytes | None:
        data, jpeg = self._data, None
        data += chunk
        while (start := data.find(START)) >= 0:
            del data[:start]
            if (end := self._end()) is None:
                break
            jpeg, self._searched, self._skipped = bytes(data[:end]), 0, 0
            del data[:end]
        if start < 0 or len(data) > MAX_FRAME_BYTES:
            del data[: 1 - len(START)]
            self._searched = self._skipped = 0
        return jpeg

    def _end(self) -> int | None:
        data, at = self._data, 2 + self._skipped
        # Headers are skipped by their lengths, since one may hold a thumbnail with an end of its own.
        while not self._searched:
            if at + 4 > len(data):
                self._skipped = at - 2
                return None
            if data[at] != 0xFF or data[at + 1] == SCAN:
                self._searched = at
            at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4], "big")
        if (end := data.find(END, self._searched)) >= 0:
            return end + len(END)
        self._searched = len(data) - 1
        return None


class Camera:
    def __init__(self, url: str) -> None:
        self.frame: Frame | None = None
        self.trouble: str | None = "connecting"  # never the address, which may hold a password
        self._url = url
        self._changed = asyncio.Condition()

    async def after(self, last: Frame | None) -> Frame:
        async with self._changed:
            await self._changed.wait_for(lambda: self.frame is not last)
        assert self.frame is not None
        return self.frame

    async def run(self) -> None:
        timeout = aiohttp.ClientTimeout(sock_connect=SILENCE_S, sock_read=SILENCE_S)
        async with aiohttp.ClientSession(timeout=timeout, raise_for_status=True) as session:
            while True:
                try:
                    async with session.get(self._url) as response:
                        await self._read(response.content)
                except aiohttp.ClientResponseError as error:
                    self.trouble = f"it answers with HTTP status {error.status}"
                except (aiohttp.ClientError, TimeoutError):
                    self.trouble = "it does not answer"
                await asyncio.sleep(RETRY_S)

    async def _read(self, stream: aiohttp.StreamReader) -> None:
        splitter, self.trouble = Splitter(), "it sends no JPEG pictures"
        async for chunk in stream.iter_any():
            # No sensor gives the same bytes twice: that is a relay whose source has frozen.
            if (jpeg := splitter.newest(chunk)) and not (self.frame and jpeg == self.frame.jpeg):
                self.frame, self.trouble = Frame(time.monotonic(), jpeg), None
                async with self._changed:
                    self._changed.notify_all()
