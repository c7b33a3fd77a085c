"""The demonstrations: live flights over UDP against our own simulator."""

import gc
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sim
from autopilot.drivers.live import LiveFlight
from autopilot.drivers.replay import replay
from autopilot.link.transport import Endpoint
from autopilot.mission.files import checked
from autopilot.mission.requests import Request, Settings
from autopilot.report.flight_page import write_flight_report
from autopilot.trials.judging import judge
from autopilot.trials.lockstep import run_trial
from autopilot.trials.scenario import Scenario, load_scenario
from sim.server import Server

SEED = 1
LOOPBACK = "127.0.0.1"


def run_demo(
    folder: Path,
    firmware: str,
    speed: float,
    attend: Callable[[LiveFlight, list[Request], Callable[[], None]], None],
) -> dict[str, Any]:
    """A path, beside the firmware's loop. `attend` flies the requests, and calls its last argument."""
    scenario = load_scenario("demo", firmware=firmware)
    with _simulated(scenario, Settings(site=scenario.site(), speed=speed), folder) as (server, flight):
        started = threading.Event()

        def start_mission() -> None:
            if flight.status.tracking.start_s is not None and not started.is_set():
                started.set()
                server.simulator.start_mission()

        attend(flight, scenario.plan(), start_mission)
    result = flight.result()
    if flight.status.tracking.rms_m is None:
        return result
    flown = judge(server.simulator, flight.status, replay(flight.recording).trace, SEED)
    baseline = run_trial(scenario, SEED, "firmware")
    report = folder / "report.html"
    write_flight_report(
        report, flown.result, flown.series, flown.trace, baseline=(baseline.result, baseline.series)
    )
    return (
        result
        | flown.result
        | {"firmware_tracking_rms_m": baseline.result["tracking_rms_m"], "report": str(report)}
    )


def run_playground(
    folder: Path,
    firmware: str,
    values: dict[str, Any],
    cockpit: socket.socket,
    stand_by: Callable[[LiveFlight], None],
) -> dict[str, Any]:
    """Whatever a pilot flies. `values` are settings."""
    scenario = load_scenario("playground", firmware=firmware)
    settings = checked(Settings, values | {"site": scenario.site()}, "options")
    with _simulated(scenario, settings, folder, cockpit) as (_, flight):
        stand_by(flight)
    return flight.result()


@contextmanager
def _simulated(
    scenario: Scenario, settings: Settings, folder: Path, cockpit: socket.socket | None = None
) -> Iterator[tuple[Server, LiveFlight]]:
    stop = threading.Event()
    # The simulator owns a free port, and our socket is connected to it: nothing else can be armed.
    with Server(scenario, SEED, f"udpin:{LOOPBACK}:0", settings.speed) as server:
        serving = threading.Thread(target=server.run, args=(stop,))
        try:
            with LiveFlight(
                Endpoint("udpout", LOOPBACK, server.port), settings, folder, cockpit=cockpit
            ) as flight:
                sim.compile_kernels()
                gc.freeze()  # a full collection would stall the simulator for as long as a lost link
                serving.start()
                yield server, flight
        finally:
            stop.set()
            if serving.is_alive():
                serving.join()
