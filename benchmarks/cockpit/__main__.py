"""How soon input and its loss reach the vehicle, and what viewers do to the tick.

    python -m benchmarks.cockpit [ROUNDS]

The real processes fly the simulator in real time. A relay on the link notes when each setpoint passes.
"""

import asyncio
import random
import signal
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from autopilot.cockpit.host import Cockpit
from autopilot.cockpit.options import Options
from autopilot.drivers.live import LiveFlight
from autopilot.drivers.recording import read_recording
from autopilot.flight.guard.guard import STOP, Guard
from autopilot.link.codec import Codec
from autopilot.link.transport import Endpoint
from autopilot.loop import Loop
from autopilot.mavlink import mavlink
from autopilot.mission.requests import Settings, Steer
from autopilot.status import TICK_S
from benchmarks.cockpit.others import BLOCK_S, LOOPBACK, VIEWERS, processes, running, simulate, view
from benchmarks.cockpit.page import opened
from kernels.geometry import z_axis

ATTITUDE = mavlink.MAVLink_set_attitude_target_message
BRAKING_RAD = np.radians(6.0)  # of lean, beyond that of the cruise: twice the feedback's own noise


@contextmanager
def stopped(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Relay(asyncio.DatagramProtocol):
    def __init__(self, vehicle):
        self.vehicle, self.companion, self.passed = vehicle, None, []

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, sender):
        if sender != self.vehicle:
            self.companion = sender
            self.passed.append((time.monotonic(), data))
        self.transport.sendto(data, self.companion if sender == self.vehicle else self.vehicle)


async def hold_stick(page, forward, duration_s, sent):
    """At uneven times, so that they fall all over the tick."""
    end_s = time.monotonic() + duration_s
    while True:
        sent.append(await page.move(grip=True, sticks=(forward, 0, 0, 0)))
        if time.monotonic() > end_s:
            return
        await asyncio.sleep(random.uniform(0.021, 0.04))


async def fly(cockpit, rounds):
    """When each input was sent, when and which way the last before each loss was, and the blocks of time."""
    sent_s, losses, blocks = [], [], {}
    async with opened(cockpit.url) as page:
        await page.pair(code=cockpit.code)
        await page.until(lambda report: report["ready"], 300)
        await page.order("take_off")
        await page.until(lambda report: report["flight"]["phase"] == "holding", 60)
        for way in [1, -1] * (rounds // 2):
            await page.move()
            await hold_stick(page, 0, 0.3, [])
            await hold_stick(page, 0.8 * way, 3, sent_s)
            losses.append((sent_s[-1], way))
            await asyncio.sleep(1.5)
    for _ in range(max(rounds // 8, 1)):
        for name in ("no page", f"{VIEWERS} viewers", "a frozen server"):
            are_connected = processes.Event()
            viewers = running(view, cockpit.url, are_connected) if "viewers" in name else nullcontext()
            with viewers, stopped(cockpit.process) if "frozen" in name else nullcontext():
                while "viewers" in name and not are_connected.is_set():
                    await asyncio.sleep(0.1)
                await asyncio.sleep(BLOCK_S)
                blocks.setdefault(name, []).append(time.monotonic())
    return sent_s, losses, blocks


async def measure(folder, port, rounds):
    transport, relay = await asyncio.get_running_loop().create_datagram_endpoint(
        lambda: Relay((LOOPBACK, port)), local_addr=(LOOPBACK, 0)
    )
    endpoint = Endpoint("udpout", *transport.get_extra_info("sockname"))
    with Cockpit(Options(listen="localhost:0", folder=folder)) as cockpit:
        flight = LiveFlight(endpoint, Settings(pilot_timeout_s=3600), folder, cockpit=cockpit.line)
        try:
            return flight.recording, relay.passed, *await fly(cockpit, rounds)
        finally:
            await asyncio.to_thread(flight.close)


def attitudes(data):
    return [message for message in Codec().decode(data) if isinstance(message, ATTITUDE)]


def replayed(recording):
    """The setpoint of each tick that took an input, and of each whose wish had just become a stop."""
    settings, ticks = read_recording(recording)
    loop, carriers, brakes, wishes = Loop(settings), [], [], [STOP]
    steer = Guard.steer
    with patch.object(Guard, "steer", lambda *given: (wishes.append(given[-1] or STOP), steer(*given))):
        for tick in ticks:
            before, setpoints = wishes[-1], attitudes(b"".join(tick.sent))
            loop.tick(tick.now_s, tick.received, tick.requests)
            inputs = sum(isinstance(request, Steer) and request.forward_mps != 0 for request in tick.requests)
            carriers += (setpoints or [None]) * inputs
            brakes += setpoints if before != wishes[-1] == STOP else []
    return carriers, brakes


def show(name, times_s):
    median, most, worst = 1e3 * np.percentile(times_s, (50, 99, 100))
    print(f"{name:50}{len(times_s):8}{median:8.1f}{most:8.1f}{worst:8.1f}")


def main():
    ports = processes.Queue()
    with tempfile.TemporaryDirectory() as folder, running(simulate, ports):
        rounds = int(*sys.argv[1:] or [40])
        recording, passed, sent_s, losses, blocks = asyncio.run(
            measure(Path(folder), ports.get(timeout=300), rounds)
        )
        carriers, brakes = replayed(recording)
    setpoints = [(time_s, message) for time_s, data in passed for message in attitudes(data)]
    passed_s = {message.time_boot_ms: time_s for time_s, message in setpoints}
    times_s = np.array([time_s for time_s, _ in setpoints])
    leans_rad = np.array([z_axis(tuple(message.q))[0] for _, message in setpoints])
    assert len(carriers) == len(sent_s), "some input was not obeyed"

    def until_braking_s(last_s, way):
        cruise_rad = leans_rad[(times_s > last_s - 0.1) & (times_s < last_s + 0.15)].mean()
        return times_s[(times_s > last_s) & (way * (leans_rad - cruise_rad) > BRAKING_RAD)][0] - last_s

    print(f"{'ms':50}{'count':>8}{'median':>8}{'99 %':>8}{'worst':>8}")
    show("Input to its setpoint", [passed_s[m.time_boot_ms] - at_s for m, at_s in zip(carriers, sent_s) if m])
    braked_s = np.array([passed_s[message.time_boot_ms] for message in brakes])
    show("Last input to the first setpoint that brakes", [braked_s[braked_s > s][0] - s for s, _ in losses])
    show("Last input to 6 degrees of braking", [until_braking_s(*loss) for loss in losses])
    for name, ends_s in blocks.items():
        gaps_s = [np.diff(times_s[(times_s > end_s - BLOCK_S) & (times_s < end_s)]) for end_s in ends_s]
        show(f"Time between setpoints less a tick, {name}", np.abs(np.concatenate(gaps_s) - TICK_S))


if __name__ == "__main__":
    main()
