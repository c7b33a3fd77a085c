"""A pilot at a cockpit, who prints the last flight's result: URL SCRIPT."""

import asyncio
import json
import sys
from pathlib import Path

from autopilot.cockpit.host import Cockpit
from autopilot.cockpit.options import Options
from autopilot.drivers.live import LiveFlight
from autopilot.link.transport import Endpoint
from autopilot.mission.requests import Settings
from benchmarks.cockpit.page import opened

PILOT_TIMEOUT_S = 5


async def reach(page, phase):
    await page.until(lambda report: report["flight"]["phase"] == phase, 120)


async def take_off_and_fly(page, duration_s):
    await page.until(lambda report: report["ready"], 150)
    await page.order("take_off")
    await reach(page, "holding")
    await page.move()
    for step in range(round(duration_s / 0.03)):
        await page.move(grip=True, sticks=(0.7 * (step > 5), 0, 0, 0))
        await asyncio.sleep(0.03)


async def two_flights(page, _):
    """The first comes home, and is called back from its last metre. The second ends in a motor stop."""
    await take_off_and_fly(page, 4)
    await reach(page, "landing")
    await page.until(lambda report: report["flight"]["pose"]["position"][2] < 1.2, 60)
    await page.order("hold")
    await reach(page, "idle")
    await take_off_and_fly(page, 0)
    await page.order("ask_stop")
    await page.order("stop")
    await page.until(lambda report: not report["flight"]["armed"], 3)


async def dead_loop(page, flight):
    await take_off_and_fly(page, 3)
    flight.loop_process.kill()


async def fly(script, cockpit, flight):
    async with opened(cockpit.url) as page:
        await page.pair(code=cockpit.code)
        await page.until(lambda report: report["flight"], 300)
        await script(page, flight)


def main(url, name):
    settings, script = (
        Settings(pilot_timeout_s=PILOT_TIMEOUT_S),
        {"two-flights": two_flights, "dead-loop": dead_loop}[name],
    )
    with (
        Cockpit(Options(listen="localhost:0", folder=Path("cockpit"))) as cockpit,
        LiveFlight(Endpoint.parse(url), settings, Path("flights"), cockpit=cockpit.line) as flight,
    ):
        asyncio.run(fly(script, cockpit, flight))
    print(json.dumps(flight.result()))


if __name__ == "__main__":
    main(*sys.argv[1:])
