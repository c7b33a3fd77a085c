"""What a cockpit's pilot relies on, with no transmitter."""

from benchmarks.firmware.cases import events, expect_landing, prepare


def two_flights(rig, report):
    prepare(rig, transmitter=False)
    rig.pilot("two-flights")
    result = rig.result(240)
    report.expect("failure", result["failure"], "the pilot stopped the motors")
    for kind, count in {"take_off": 2, "no_pilot": 2, "hold": 1, "landed": 1}.items():
        report.expect(kind, len(events(result, kind)), count)
    report.expect("disarmed", not rig.vehicle.armed, True)


def dead_loop(rig, report):
    prepare(rig, transmitter=False)
    rig.pilot("dead-loop")
    expect_landing(rig, report, rig.now_s, "aborted")


CASES = {"cockpit": two_flights, "cockpit-dead-loop": dead_loop}
