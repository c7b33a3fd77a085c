"""The server's real process, with this test in the loop's place."""

import asyncio
import json
import math
import re
import signal
import ssl
import struct
import time
from contextlib import AsyncExitStack, contextmanager
from functools import wraps

import aiohttp
import numpy as np
import pytest

from autopilot.cli import main
from autopilot.cockpit.cabin import MAX_PAGES
from autopilot.cockpit.camera import MAX_FRAME_BYTES, Splitter
from autopilot.cockpit.certificate import fingerprint
from autopilot.cockpit.host import Cockpit
from autopilot.cockpit.options import Options
from autopilot.cockpit.pairing import load_secrets
from autopilot.drivers.cockpit_line import LoopEnd
from autopilot.mission.requests import Land
from autopilot.mission.site import Site
from autopilot.status import Phase, Status
from autopilot.telemetry.state import State
from benchmarks.cockpit.page import input_at, opened
from tests.autopilot.cockpit.filming import camera, jpeg
from tests.autopilot.serving import free_port, in_thread, live_cockpit

pytestmark = live_cockpit

LOST = State(0.0, (math.nan, 0.0, -5.0), (math.inf, 0.0, 0.0), (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0.0)
HOLDING = Status(Phase.HOLDING, {}, vehicle="PX4", armed=True, state=LOST)


class Networked(Options):
    """Served as on a network, but on loopback."""

    on_network = property(lambda _: True)


def awaited(test):
    return wraps(test)(lambda *arguments, **keywords: asyncio.run(test(*arguments, **keywords)))


@contextmanager
def hosted(options):
    with Cockpit(options) as cockpit:
        end = LoopEnd(cockpit.line, Site().space())
        cockpit.asked, cockpit.token = [], load_secrets(options.folder).token

        def tick(stop):
            while not stop.wait(0.05):
                end.inform(HOLDING, [], None, np.zeros((0, 2, 3)))
                cockpit.asked += [request for request, _ in end.requests()]

        with in_thread(tick):
            yield cockpit


@pytest.fixture(scope="module")
def filming():
    with camera() as server:
        yield server


@pytest.fixture(scope="module")
def running(tmp_path_factory, filming):
    with hosted(
        Options(listen="localhost:0", camera=filming.url, folder=tmp_path_factory.mktemp("keys"))
    ) as cockpit:
        yield cockpit


@pytest.fixture
def cockpit(running):
    running.asked.clear()
    return running


async def is_obeyed(cockpit, page):
    await page.until(lambda report: report["flight"])
    cockpit.asked.clear()
    await page.order("land")
    report = await page.until(lambda report: report["notice"] or Land in map(type, cockpit.asked))
    return not report["notice"]


@awaited
async def test_control_needs_pairing_even_on_loopback(cockpit):
    async with opened(cockpit.url) as page:
        assert "refused" in await page.pair(token="x" * 43)
        assert not await is_obeyed(cockpit, page)
        token = (await page.pair(code=cockpit.code))["token"]
    async with opened(cockpit.url) as page:
        await page.pair(token=token)
        assert await is_obeyed(cockpit, page)
    assert page.reports[0]["world"]["ceiling"] == 30
    json.dumps(page.reports, allow_nan=False)  # which a browser could not parse


@awaited
async def test_other_sites_are_refused_and_the_page_needs_none(cockpit):
    for path in ("flight", "camera"):
        for origin in ("http://example.invalid", "null", "http://localhost:1"):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await opened(cockpit.url, path, origin=origin).__aenter__()
    async with aiohttp.ClientSession() as session:
        rebound = await session.get(cockpit.url, headers={"Host": "example.invalid"})
        assert rebound.status == 403
        index = await session.get(cockpit.url)
        assert "default-src 'self'" in index.headers["Content-Security-Policy"]
        assert (await session.get(cockpit.url + "%2e%2e%2fserver.py")).status in (403, 404)


@pytest.mark.parametrize(
    "texts",
    [
        ["not json"],
        ['{"kind": "take_off", "sequence": 1, "height_m": 900, "arm": true}'],
        [json.dumps(input_at(0, sequence=1, sticks=(1.5, 0, 0, 0)))],
        [json.dumps(input_at(0, sequence=1, sticks=(math.nan, 0, 0, 0)))],
        [json.dumps(input_at(0, sequence=1, grip="yes"))],
        [json.dumps(input_at(0, sequence=1)) + " " * 2000],
        [json.dumps(input_at(0, sequence=1))] * 2,
        [json.dumps(input_at(0, sequence=number)) for number in range(1, 2000)],
    ],
    ids=["garbage", "a request", "out of range", "NaN", "wrong type", "oversized", "replayed", "flood"],
)
@awaited
async def test_what_our_page_would_not_say_ends_the_connection(cockpit, texts):
    async with opened(cockpit.url) as page:
        await page.pair(token=cockpit.token)
        for text in texts:
            await page.socket.send_str(text)
        await asyncio.wait_for(page.listener, 10)
    assert page.socket.close_code in (1006, 1008, 1009)
    assert not cockpit.asked


@awaited
async def test_onlookers_who_never_read_do_not_crowd_out_a_pilot(cockpit):
    async with AsyncExitStack() as stack:
        first = await stack.enter_async_context(opened(cockpit.url))
        await first.pair(token=cockpit.token)
        onlooker = await stack.enter_async_context(opened(cockpit.url))
        for _ in range(MAX_PAGES):
            await stack.enter_async_context(opened(cockpit.url, listening=False))
        await asyncio.wait_for(onlooker.listener, 10)
        assert await is_obeyed(cockpit, first)


@awaited
async def test_a_slow_viewer_gets_the_newest_frame_and_a_repeated_frame_is_no_news(cockpit, filming):
    async def next_frame(timeout_s=10):
        await page.socket.send_str("")
        data = await page.socket.receive_bytes(timeout=timeout_s)
        return struct.unpack_from("<d", data)[0], int(re.search(rb"frame (\d+);", data)[1])

    async with opened(cockpit.url, "camera", listening=False) as page:
        await next_frame()
        await asyncio.sleep(0.4)
        filming.is_frozen = True
        await asyncio.sleep(0.3)
        stamp_s, number = await next_frame()
        assert number == filming.frames
        assert time.monotonic() - stamp_s > 0.1
        with pytest.raises(TimeoutError):
            await next_frame(0.3)
    filming.is_frozen = False


@awaited
async def test_a_server_that_froze_and_crashed_held_up_nothing_and_comes_back(cockpit):
    async with opened(cockpit.url):
        cockpit.process.send_signal(signal.SIGSTOP)
        end = LoopEnd(cockpit.line, Site().space())
        for _ in range(3000):  # far more than the line holds
            end.inform(HOLDING, [], None, np.zeros((0, 2, 3)))
        cockpit.process.kill()
    async with opened(cockpit.url) as page:
        await page.pair(token=cockpit.token)
        await page.until(lambda report: "holding" in report["banner"]["title"])
        assert await is_obeyed(cockpit, page)


@awaited
async def test_on_a_network_it_is_https_the_camera_is_private_and_a_dashboard_obeys_nobody(tmp_path, filming):
    assert Options(listen="0.0.0.0", folder=tmp_path).on_network
    with hosted(
        Networked(listen="localhost:0", camera=filming.url, read_only=True, folder=tmp_path)
    ) as cockpit:
        trusting = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
        assert (tmp_path / "certificate.pem").stat().st_mode & 0o077 == 0
        async with opened(cockpit.url, ssl=aiohttp.Fingerprint(bytes.fromhex(fingerprint(tmp_path)))) as page:
            await page.pair(code=cockpit.code)
            await page.until(lambda report: report["banner"]["title"] == "Watching")
            await page.order("land")
            await asyncio.sleep(0.3)
        assert not cockpit.asked
        world = [report["world"] for report in page.reports if report.get("world")][-1]
        assert (world["zones"], world["ceiling"]) == ([], None)  # nothing keeps the vehicle within them
        for token, kind in (("", aiohttp.WSMsgType.CLOSE), (cockpit.token, aiohttp.WSMsgType.BINARY)):
            async with opened(cockpit.url, "camera", listening=False, ssl=trusting) as page:
                await page.socket.send_str(token)
                assert (await page.socket.receive(10)).type == kind
        with pytest.raises(aiohttp.ClientError):
            await opened(cockpit.url.replace("https", "http")).__aenter__()


@pytest.mark.parametrize("chunk_bytes", [1, 7, 1000])
def test_frames_are_found_however_they_are_cut_and_whatever_their_headers_hold(chunk_bytes):
    frames = [jpeg(1, exif=b"Exif\0\0" + jpeg(0)), jpeg(2, progressive=True), jpeg(3)]
    splitter, found = Splitter(), []
    for part in (b"--x\r\n\r\n" + frame + b"\r\n" for frame in frames):
        found += [splitter.newest(part[at : at + chunk_bytes]) for at in range(0, len(part), chunk_bytes)]
    assert list(filter(None, found)) == frames
    assert splitter.newest(b"".join(frames)) == frames[-1]
    assert splitter.newest(frames[0][:-2] + bytes(MAX_FRAME_BYTES)) is None
    assert splitter.newest(frames[1]) == frames[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--camera", "http://127.0.0.1:1/"], "--camera needs --cockpit"),
        (["--cockpit", "--path", "hover"], "--path does not go with --cockpit"),
        (["--cockpit", "--camera", "rtsp://127.0.0.1/"], "MJPEG"),
        (["--cockpit", "--listen", "localhost:http"], "HOST:PORT"),
        (["--cockpit", "--listen", "{taken}"], "Address already in use"),
        (["--cockpit", "--pilot-timeout", "0"], "--pilot-timeout"),
        (["--cockpit", "--height", "40"], "ceiling"),
    ],
)
def test_bad_options_are_named(cockpit, capsys, arguments, cause):
    taken = cockpit.url.split("/")[2]
    assert (
        main(
            [
                "fly",
                f"udpin:127.0.0.1:{free_port()}",
                *(argument.format(taken=taken) for argument in arguments),
            ]
        )
        == 2
    )
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('camera = "rtsp://127.0.0.1/"', "MJPEG"),
        ('site = "low.toml"', "the ceiling is at 4 m"),  # beside the file, wherever we are
        ("arm = true", "arm: unknown key"),
        ('pilot-timeout = "soon"', "pilot-timeout: 'soon' is not a valid float"),
        ("height = [5]", "a single value"),
    ],
)
def test_a_configuration_gives_the_url_and_the_options(tmp_path, capsys, line, cause):
    (tmp_path / "low.toml").write_text("fence.ceiling_m = 4")
    (path := tmp_path / "drone.toml").write_text(
        f'url = "udpin:127.0.0.1:{free_port()}"\ncockpit = true\n{line}'
    )
    assert main(["fly", "--config", str(path)]) == 2
    assert cause in capsys.readouterr().err
