"""What is unsafe in a vehicle's set-up."""

from collections.abc import Iterable

from autopilot.firmware import Finding, Severity
from autopilot.mavlink import Address, mavlink
from autopilot.telemetry.vehicle import Vehicle


def review_set_up(
    vehicle: Vehicle, system_id: int, other_senders: Iterable[Address], fence_unreadable: bool
) -> list[Finding]:
    """Worst first."""
    firmware = vehicle.firmware
    findings = list(firmware.review(system_id))
    findings += [
        Finding(Severity.NO_LEARNED_LOOP, f"the vehicle did not report {name}")
        for name in firmware.missing_parameters()
        if name not in firmware.optional_parameters
    ]
    if fence_unreadable:
        reason = "a fence stored in the vehicle cannot be read without MAVLink 2: put it in the site file"
        findings.append(Finding(Severity.ADVICE, reason))
    if not vehicle.is_multirotor:
        findings.append(Finding(Severity.DANGER, "the vehicle is not a multirotor"))
    if vehicle.signs and not firmware.parameters:
        findings.append(
            Finding(Severity.DANGER, "the vehicle signs its messages and ignores ours: give --signing-key")
        )
    if firmware.watches_heartbeat:
        findings += [
            Finding(
                Severity.NO_LEARNED_LOOP,
                f"component {component} shares our system id and would hide our silence "
                "from the failsafe: choose another with --system-id",
            )
            for system, component in sorted(other_senders)
            if system == system_id and component != mavlink.MAV_COMP_ID_ONBOARD_COMPUTER
        ]
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))
