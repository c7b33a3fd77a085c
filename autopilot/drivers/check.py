"""Reads a vehicle's parameters and measures its link. The only code that ever writes a parameter."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from autopilot.errors import BadInput, FlightFailed
from autopilot.firmware import Finding, Severity
from autopilot.knowledge.estimate import Estimate
from autopilot.link.connection import TWINS, Connection
from autopilot.link.search import Search
from autopilot.link.session import Session
from autopilot.mavlink import mavlink
from autopilot.mission.requests import Settings
from autopilot.status import REVIEW_S, TICK_S
from autopilot.storage import write_private
from autopilot.telemetry.decoder import Decoder

SURVEY_TIMEOUT_S = 15.0  # for the link to reach its rates, or to turn out slow
WRITE_ATTEMPTS = 6
ANSWER_S = 0.4

_VALUES = TypeAdapter(dict[str, float])


@dataclass(frozen=True)
class Survey:
    vehicle: str
    findings: list[Finding]
    rates_hz: dict[str, float]
    delay_s: Estimate | None

    @property
    def passed(self) -> bool:
        return all(finding.severity == Severity.ADVICE for finding in self.findings)


class Bench:
    """Changed parameters keep their first values in `folder`, one file a vehicle, until restored."""

    def __init__(self, connection: Connection, settings: Settings, folder: Path) -> None:
        self._connection = connection
        self._speed = settings.speed
        self._decoder = Decoder(settings.vehicle_id)
        self._search = Search(self._decoder, settings)
        self._review_s = -math.inf
        try:
            self._run_until(lambda: bool(self._search.session and self._search.session.parameters_read))
        except FlightFailed as error:
            raise FlightFailed(
                f"{error} ({connection.trouble})" if connection.trouble else str(error)
            ) from error
        assert self._search.session is not None
        self._session: Session = self._search.session
        self._vehicle = self._session.vehicle
        self.saved_path = folder / f"{self._vehicle.identity}.json"

    def survey(self) -> Survey:
        session = self._session
        self._run_until(lambda: session.link_objection() is None or session.streams.thin, SURVEY_TIMEOUT_S)
        self._run_until(
            lambda: bool(session.streams.rates_hz and session.delay.estimate), SURVEY_TIMEOUT_S / 3
        )
        findings = session.findings()
        if objection := session.link_objection():
            findings.append(
                Finding(Severity.NO_LEARNED_LOOP, f"{objection}: {self._vehicle.firmware.rate_advice}")
            )
        if not self._vehicle.has_position:
            findings.append(
                Finding(Severity.ADVICE, "there is no position estimate here; a flight waits for one")
            )
        return Survey(
            self._vehicle.firmware.title, findings, session.streams.rates_hz, session.delay.estimate
        )

    def fix(self) -> dict[str, tuple[float, float]]:
        """Make every change that the findings ask for. Returns the old and new values."""
        wanted = {
            f.parameter: f.wanted for f in self._session.findings() if f.parameter and f.wanted is not None
        }
        if wanted:
            self._refuse_if_armed()
            self._save({name: self._vehicle.firmware.parameters[name] for name in wanted} | self._saved())
        return self._write_all(wanted)

    def restore(self) -> dict[str, tuple[float, float]]:
        if not (saved := self._saved()):
            raise BadInput(
                f"nothing to restore: no values were saved for this vehicle in {self.saved_path.parent}"
            )
        changes = self._write_all(saved)
        self.saved_path.unlink()
        return changes

    def _write_all(self, values: dict[str, float]) -> dict[str, tuple[float, float]]:
        parameters = self._vehicle.firmware.parameters
        if unknown := values.keys() - parameters.keys():
            raise FlightFailed(
                f"the vehicle did not report {', '.join(sorted(unknown))}; nothing was changed"
            )
        changes = {name: (parameters[name], value) for name, value in values.items()}
        for name, value in values.items():
            self._write(name, value)
        return changes

    def _write(self, name: str, value: float) -> None:
        firmware, encode = self._vehicle.firmware, self._connection.wire.codec.encode
        for _ in range(WRITE_ATTEMPTS):
            self._refuse_if_armed()
            self._connection.write(encode(firmware.set_parameter(name, value)))
            self._run_until(lambda: False, ANSWER_S)
            # An echo can look right when something else was stored, so read it afresh.
            firmware.parameters.pop(name, None)
            self._connection.send(
                [mavlink.MAVLink_param_request_read_message(*firmware.address, name.encode(), -1)]
            )
            self._run_until(lambda: name in firmware.parameters, 2.0 * ANSWER_S)
            if math.isclose(firmware.parameters.get(name, math.nan), value, rel_tol=1e-6):
                return
        raise FlightFailed(
            f"the vehicle did not store {name} = {value:g}; the first values are in {self.saved_path}"
        )

    def _refuse_if_armed(self) -> None:
        if self._vehicle.armed:
            raise FlightFailed("the vehicle is armed, and parameters are changed only while it is not")

    def _saved(self) -> dict[str, float]:
        try:
            return _VALUES.validate_json(self.saved_path.read_bytes()) if self.saved_path.exists() else {}
        except (OSError, ValidationError) as error:
            raise BadInput(f"{self.saved_path}: unreadable; move it aside to go on") from error

    def _save(self, values: dict[str, float]) -> None:
        try:
            write_private(self.saved_path, _VALUES.dump_json(values, indent=2))
        except OSError as error:
            raise BadInput(
                f"cannot save the old values in {self.saved_path.parent}: {error.strerror}"
            ) from error

    def _run_until(self, condition: Callable[[], bool], timeout_s: float = math.inf) -> None:
        end_s = time.monotonic() * self._speed + timeout_s
        while not condition() and (now_s := time.monotonic() * self._speed) < end_s:
            self._decoder.decode(now_s, self._connection.receive())
            if self._connection.has_twin:
                raise FlightFailed(TWINS)
            if now_s >= self._review_s:
                self._review_s = now_s + REVIEW_S
                self._connection.send((self._search.session or self._search).review(now_s))
            self._connection.wait(TICK_S / self._speed)
