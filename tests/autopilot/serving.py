"""The simulator in a thread, behind real loopback sockets or a pseudo-terminal."""

import gc
import os
import pty
import select
import socket
import threading
import time
import tty
from contextlib import contextmanager, suppress

import pytest

import sim
from autopilot.link.codec import Codec
from autopilot.mavlink import mavlink
from sim.server import Server

SPEED = 3.0
LOOPBACK = "127.0.0.1"

# Each starts several processes that keep time, so they take turns, in two queues.
live = pytest.mark.xdist_group("live")
live_cockpit = pytest.mark.xdist_group("live-cockpit")


@contextmanager
def in_thread(work):
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(stop,))
    collecting = gc.isenabled()
    gc.disable()  # a collection over Numba's objects stalls the thread for as long as a lost link
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        if collecting:
            gc.enable()


@contextmanager
def served(scheme="udpin", speed=SPEED, port=0, **world):
    """The server, with the `url` to reach it by, and the `modes` that it has reported, with their times."""
    sim.compile_kernels()
    world = sim.World(**{"wind": {"speed_mps": 2}} | world)
    with Server(world, 0, f"{scheme}:{LOOPBACK}:{port}", speed) as server:
        server.url = f"{'tcp' if scheme == 'tcpin' else 'udpout'}:{LOOPBACK}:{server.port}"
        server.modes, server.heard = [], []
        exchange, up, down = server.simulator.exchange, Codec(), Codec()

        def spy(uplink, duration_s):
            server.heard += up.decode(uplink)
            frames = exchange(uplink, duration_s)
            for message in down.decode(b"".join(frames)):
                if isinstance(
                    message, (mavlink.MAVLink_heartbeat_message, mavlink.MAVLink_current_mode_message)
                ):
                    server.modes.append((server.simulator.time_s, message.custom_mode))
            return frames

        server.simulator.exchange = spy
        with in_thread(server.run):
            yield server


@contextmanager
def serial_port(server, device):
    """A pseudo-terminal, linked to at `device`, that leads to a UDP server."""
    master, slave = pty.openpty()
    tty.setraw(slave)
    os.set_blocking(master, False)
    device.symlink_to(os.ttyname(slave))

    def carry(stop):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            udp.connect((LOOPBACK, server.port))
            udp.send(b"\0")
            while not stop.is_set():
                for ready in select.select([udp, master], [], [], 0.05)[0]:
                    with suppress(BlockingIOError):
                        os.write(master, udp.recv(4096)) if ready is udp else udp.send(os.read(master, 4096))

    try:
        with in_thread(carry):
            yield f"{device},921600"
    finally:
        device.unlink()
        os.close(master)
        os.close(slave)


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind((LOOPBACK, 0))
        return udp.getsockname()[1]


def wait_for(condition, timeout_s=40):
    end_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < end_s, "waited in vain"
        time.sleep(0.01)
