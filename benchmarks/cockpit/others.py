"""The simulator and the viewers, in processes of their own so that they do not hold up the stopwatch."""

import asyncio
import multiprocessing
from contextlib import AsyncExitStack, contextmanager
from threading import Event

import sim
from benchmarks.cockpit.page import opened
from sim.server import Server

LOOPBACK = "127.0.0.1"
BLOCK_S, VIEWERS = 10.0, 10
WORLD = {"wind": {"speed_mps": 0}, "sensors": {"navigation": "mocap", "vibration": 0}}

processes = multiprocessing.get_context("spawn")


def simulate(ports, speed=1.0):
    sim.compile_kernels()
    with Server(sim.World(**WORLD), 0, f"udpin:{LOOPBACK}:0", speed) as server:
        ports.put(server.port)
        server.run(Event())


def view(url, are_connected):
    async def watch():
        async with AsyncExitStack() as stack:
            for _ in range(VIEWERS):
                await stack.enter_async_context(opened(url))
            are_connected.set()
            await asyncio.sleep(2 * BLOCK_S)

    asyncio.run(watch())


@contextmanager
def running(target, *arguments):
    (process := processes.Process(target=target, args=arguments)).start()
    try:
        yield
    finally:
        process.kill()
