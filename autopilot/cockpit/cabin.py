"""The conversation with each open page: what it says goes to the seat, and it is told the newest news."""

import asyncio
import json
import pickle
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import ValidationError

from autopilot.cockpit import news
from autopilot.cockpit.allowance import Allowance
from autopilot.cockpit.banner import banner
from autopilot.cockpit.camera import Camera
from autopilot.cockpit.checks import obstacle_to_take_off
from autopilot.cockpit.clutch import MAX_VIDEO_AGE_S
from autopilot.cockpit.messages import SAID, Input, Order, Pair
from autopilot.cockpit.options import Options
from autopilot.cockpit.pairing import Doorman, load_secrets
from autopilot.cockpit.seat import Seat, Visitor
from autopilot.drivers.cockpit_line import Bulletin, ServerEnd
from autopilot.status import Phase

MAX_PAGES = 32
MAX_BURST, MAX_MESSAGES_PER_S = 500, 250  # twice what a page sends at most
MAX_QUIET_S = 0.2  # between two reports to a page, if the loop has none


@dataclass(eq=False)
class Page:
    socket: web.WebSocketResponse
    visitor: Visitor = field(default_factory=Visitor)
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    answer: dict[str, str] | None = None  # to its last try at pairing, until that is sent


class Cabin:
    def __init__(self, options: Options, line: ServerEnd) -> None:
        self.camera = Camera(options.camera) if options.camera else None
        self.doorman = Doorman(load_secrets(options.folder))
        self._options = options
        self._seat = Seat(line.submit, options.height_m)
        self._pages: dict[Page, asyncio.Task[Any]] = {}
        self._space = b""
        self._world = self._flight = "null"  # as JSON, made once for all pages
        self._unread: Bulletin | None = None

    def hear(self, bulletin: Bulletin) -> None:
        self._seat.hear(bulletin.status, bulletin.sent_s)
        if bulletin.space != self._space:
            self._space, space = bulletin.space, pickle.loads(bulletin.space)
            self._world = json.dumps(news.world(space, is_guarded=not self._options.read_only))
            self._seat.max_speed_mps = space.max_speed_mps
        self._unread = bulletin
        for page in self._pages:
            page.has_news.set()

    async def attend(self, socket: web.WebSocketResponse) -> None:
        """Until the page leaves, or says what no page of ours would."""
        page, this_task = Page(socket), asyncio.current_task()
        assert this_task is not None
        self._pages[page] = this_task
        if len(self._pages) > MAX_PAGES:  # so onlookers cannot crowd a pilot out
            self._pages.pop(next(other for other in self._pages if not other.visitor.paired)).cancel()
        telling = asyncio.create_task(self._tell(page))
        try:
            offence = await self._listen(page)
        finally:
            self._seat.leave(page.visitor)
            self._pages.pop(page, None)
            telling.cancel()
        if offence:
            await socket.close(code=WSCloseCode.POLICY_VIOLATION, message=offence.encode())

    async def _listen(self, page: Page) -> str | None:
        allowance, sequence, clutch = Allowance(MAX_BURST, MAX_MESSAGES_PER_S), -1, page.visitor.clutch
        async for message in page.socket:
            now_s, was_engaged = time.monotonic(), clutch.engaged
            if not allowance.spend(now_s):
                return "too many messages"
            try:
                said = SAID.validate_json(message.data if message.type == WSMsgType.TEXT else "")
            except ValidationError:
                return "a malformed message"
            if said.sequence <= sequence:
                return "a repeated message"
            sequence = said.sequence
            self._take(now_s, page, said)
            if clutch.engaged != was_engaged or not isinstance(said, Input):
                page.has_news.set()
        return None

    def _take(self, now_s: float, page: Page, said: Pair | Input | Order) -> None:
        if isinstance(said, Pair):
            refusal = self.doorman.refusal(now_s, said)
            page.visitor.paired |= refusal is None
            page.answer = {"refused": refusal} if refusal else {"token": self.doorman.token}
        elif self._options.read_only:
            return
        elif isinstance(said, Input):
            self._seat.move(now_s, page.visitor, said)
        else:
            self._seat.order(now_s, page.visitor, said)

    async def _tell(self, page: Page) -> None:
        """A page that reads slowly misses reports, and holds up nobody else."""
        world = None
        with suppress(ConnectionError):
            while True:
                page.has_news.clear()
                if self._unread:
                    self._flight, self._unread = json.dumps(news.flight(self._unread)), None
                shared = f'"flight":{self._flight}' + (
                    "" if world is self._world else f',"world":{self._world}'
                )
                world = self._world
                await page.socket.send_str(f"{{{shared},{json.dumps(self._report(page))[1:]}")
                with suppress(TimeoutError):
                    async with asyncio.timeout(MAX_QUIET_S):
                        await page.has_news.wait()

    def _report(self, page: Page) -> dict[str, Any]:
        now_s, seat, visitor, options = time.monotonic(), self._seat, page.visitor, self._options
        visitor.clutch.review(now_s)
        answer, page.answer = page.answer, None
        camera = self.camera and {
            "fov": options.camera_fov_deg,
            "frozen_s": MAX_VIDEO_AGE_S,
            "trouble": self.camera.trouble,
            "shown": visitor.paired or not options.on_network,
        }
        return {
            "stamp": now_s,
            "banner": banner(now_s, seat, visitor, options.read_only)._asdict(),
            "notice": visitor.notice if now_s < visitor.notice_until_s else "",
            "read_only": options.read_only,
            "paired": visitor.paired,
            "pairing": answer,
            "flown_by_others": seat.is_flown_by_others,
            "engaged": visitor.clutch.engaged,
            "confirming": now_s < visitor.confirm_by_s,
            "ready": seat.status.phase == Phase.IDLE and obstacle_to_take_off(seat.status) is None,
            "camera": camera,
        }
