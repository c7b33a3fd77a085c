"""Whole flights over links that are slow, late, lossy or shared."""

import pytest

from autopilot.mavlink import command, mavlink
from autopilot.status import Phase
from autopilot.trials.lockstep import run_trial
from autopilot.trials.scenario import load_scenario
from tests.autopilot.flying import ATTITUDE, Flight, QuickFlight, all_firmwares, both_firmwares


def frame(message, system=255, component=190):
    return message.pack(mavlink.MAVLink(None, system, component))


def heartbeat(kind=mavlink.MAV_TYPE_QUADROTOR, autopilot=mavlink.MAV_AUTOPILOT_PX4):
    return mavlink.MAVLink_heartbeat_message(kind, autopilot, 0, 0, 3, 3)


def share_link(flight, downlink):
    """Put these bytes before everything that comes down."""
    step = flight.simulator.step
    flight.simulator.step = lambda uplink, duration_s: downlink + step(uplink, duration_s)


@both_firmwares
@pytest.mark.parametrize("seed", range(2))
def test_loss_jitter_duplicates_and_corruption_cause_no_crash(firmware, seed):
    result = run_trial(load_scenario("bad-link", firmware=firmware), seed).result
    assert result["outcome"] == "landed"
    assert not {"impact", "estimator_reset", "reboot"} & {event["kind"] for event in result["events"]}


@pytest.mark.parametrize("seed", [26, 32], ids=["attitude", "accelerometer"])
def test_take_off_waits_for_a_stream_whose_request_was_lost(seed):
    assert run_trial(load_scenario("bad-link", firmware="ardupilot"), seed).result["outcome"] == "landed"


@all_firmwares
@pytest.mark.parametrize("told", [57600, None], ids=["serial", "radio behind a bridge"])
def test_a_57600_baud_link_flies_on_the_firmwares_loop(firmware, told):
    flight = Flight(firmware, {"baud": told}, link={"baud": 57600})
    result = flight.result()
    assert (result["outcome"], result["learned_fraction"]) == ("landed", 0)
    assert flight.loop.status().link.slow
    assert result["estimates"]["hover_throttle"]["value"] == pytest.approx(
        result["true_hover_throttle"], rel=0.05
    )


@both_firmwares
def test_late_telemetry_is_measured_and_never_flown_on(firmware):  # dronekit-python issue 763
    flight = Flight(firmware).into_path(3)
    step, backlog = flight.simulator.step, []

    def late(uplink, duration_s):
        backlog.append(step(uplink, duration_s))
        return backlog.pop(0) if len(backlog) > 50 else b""

    flight.simulator.step, late_s = late, flight.simulator.time_s
    flight.run(1.5)
    assert flight.loop.status().link.age_s > 0.8
    assert "telemetry is late" in flight.texts()
    assert not flight.run(6).setpoints(
        late_s + 0.3 + flight.loop.session.vehicle.firmware.changeover_s, ATTITUDE
    )
    assert flight.result()["outcome"] != "crashed"


def test_rates_that_someone_overrides_are_asked_for_again():  # ArduPilot issue 19761
    flight = Flight("ardupilot", mission={"duration_s": 30}).into_path(2)
    for number in (mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION, mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED):
        flight.simulator.step(
            frame(command((1, 1), mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, 250_000)), 0.0
        )
    flight.until(lambda: not flight.learned, 1)
    flight.until(lambda: "ATTITUDE_QUATERNION at" in (flight.loop.status().link.objection or ""), 5)
    flight.until(lambda: flight.learned, 10)
    assert flight.result()["outcome"] == "landed"


@both_firmwares
def test_after_a_reboot_it_asks_for_streams_again_and_stays_on_the_ground(firmware):  # MAVProxy issue 78
    flight = Flight(firmware, boot_time_s=500, event=[{"kind": "reboot", "t_s": 6.5, "since": "start"}])
    flight.until(lambda: "reboot" in flight.kinds())
    rebooted_s = flight.simulator.time_s
    status = flight.run(10).loop.status()
    assert status.link.rates_hz["ATTITUDE_QUATERNION"] > 45
    assert (status.outcome, status.armed) == ("aborted", False)
    assert not flight.setpoints(rebooted_s)


@both_firmwares
@pytest.mark.parametrize("wrap_s", [2**32 / 1e6, 2**31 / 1e3, 2**32 / 1e3])
def test_timestamps_may_wrap_in_flight(firmware, wrap_s):
    flight = Flight(firmware, boot_time_s=wrap_s - 35)
    result = flight.path_result()
    assert flight.simulator.time_s > wrap_s + 3
    assert (result["failure"], result["learned_fraction"]) == (None, 1)
    assert result["tracking_rms_m"] < 0.12


def test_ground_stations_and_cameras_are_not_taken_for_the_vehicle():
    flight = Flight(system_id=7)
    station = frame(heartbeat(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA), 255, 1)
    share_link(
        flight, station + frame(heartbeat(mavlink.MAV_TYPE_CAMERA, mavlink.MAV_AUTOPILOT_INVALID), 7, 100)
    )
    flight.until(lambda: flight.phase == Phase.TAKING_OFF)
    assert {(m.get_srcSystem(), m.target_system) for m in flight.setpoints()} == {(7, 7)}


def test_of_several_vehicles_one_must_be_named():
    flight = Flight(system_id=7)
    share_link(flight, frame(heartbeat(), 3, 1))
    assert "several vehicles are on this link (3, 7)" in flight.result()["failure"]

    flight = Flight(settings={"vehicle_id": 7}, system_id=7)
    share_link(
        flight,
        frame(heartbeat(), 3, 1) + frame(mavlink.MAVLink_local_position_ned_message(1, *[9.0] * 6), 3, 1),
    )
    assert flight.path_result()["learned_fraction"] == 1


def test_a_component_that_would_hide_our_silence_withholds_the_learned_loop():
    flight = Flight("ardupilot")
    share_link(flight, frame(heartbeat(mavlink.MAV_TYPE_GIMBAL, mavlink.MAV_AUTOPILOT_INVALID), 1, 154))
    assert flight.path_result()["learned_fraction"] == 0
    assert "--system-id" in flight.texts()


def edit_downlink(flight, edit):
    """Pass each message from the vehicle through `edit`, which may return None."""
    receive = flight.wire.receive
    flight.wire.receive = lambda data: [edited for message in receive(data) if (edited := edit(message))]


@both_firmwares
def test_one_very_late_frame_is_no_reboot(firmware):
    flight = QuickFlight(firmware).into_path(1)
    old = flight.simulator.step(b"", 0.02)
    flight.run(3).loop.tick(flight._ticks * 0.02, flight.wire.receive(old))
    assert flight.path_result()["learned_fraction"] == 1
    assert "reboot" not in flight.kinds()


@both_firmwares
def test_a_stale_report_of_being_landed_neither_climbs_away_nor_disarms(firmware):
    flight = Flight(firmware)
    flight.until(lambda: flight.phase == Phase.ARMING)
    edit_downlink(flight, lambda message: message.get_type() != "EXTENDED_SYS_STATE" and message)
    assert flight.result()["outcome"] == "aborted"
    truth = flight.truth()
    assert (truth.position_m[0, 2] - truth.position_m[:, 2]).max() < 5.5
    assert all(arming.param1 == 1 for arming in flight.commands(mavlink.MAV_CMD_COMPONENT_ARM_DISARM))
    assert not flight.simulator.verdict().armed


def test_a_velocity_outlier_does_not_move_the_target():
    flight = Flight(mission={"path": "hover"}).into_path(1)
    outliers = [1000.0]

    def spoil(message):
        if message.get_type() == "LOCAL_POSITION_NED" and outliers:
            message.vx = outliers.pop()
        return message

    edit_downlink(flight, spoil)
    assert flight.path_result()["tracking_rms_m"] < 0.1
    assert "estimator_reset" not in flight.kinds()


def test_a_pilots_hold_is_not_mistaken_for_the_failsafes():
    flight = QuickFlight(event=[{"t_s": 3, "kind": "pilot", "mode": "hold"}]).into_path(2.9)
    edit_downlink(flight, lambda message: message.get_type() != "CURRENT_MODE" and message)
    chosen_s = flight.simulator.time_s
    assert flight.result()["outcome"] == "taken_over"
    assert not flight.commands(mavlink.MAV_CMD_DO_SET_MODE, chosen_s)


def test_when_only_the_downlink_is_lost_our_heartbeat_does_not_hide_it():
    flight = QuickFlight("ardupilot").into_path(3)
    edit_downlink(flight, lambda _: None)
    flight.until(lambda: not flight.simulator.verdict().armed, 30)
    assert flight.simulator.verdict().touchdown_mps < 1


def test_after_an_outage_it_waits_to_hear_who_chose_hold():
    flight = QuickFlight(event=[{"t_s": 3, "kind": "link_loss", "duration_s": 1}]).into_path(3.5)
    told_s = flight.simulator.time_s + 2.5  # so that a heartbeat shows the mode first
    edit_downlink(
        flight, lambda m: (m.get_type() != "CURRENT_MODE" or flight.simulator.time_s > told_s) and m
    )
    assert flight.result()["outcome"] == "aborted"
    assert not flight.simulator.verdict().armed
    assert len(flight.commands(mavlink.MAV_CMD_DO_SET_MODE, told_s - 2.5)) == 1
    assert flight.commands(mavlink.MAV_CMD_DO_SET_MODE, told_s)
