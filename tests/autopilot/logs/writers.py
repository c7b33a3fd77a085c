"""Writes a made-up flight as each firmware and ground station would. Each gives the file's bytes."""

import struct

import numpy as np

from autopilot.mavlink import mavlink
from autopilot.telemetry.tlog import entry
from tests.autopilot.logs.made_up import BOOT_S, STEP_S

CODES = {"Q": "Q", "I": "I", "f": "f", "N": "16s", "Z": "64s"}
SYNC = bytes.fromhex("2f731320250cbb12")
UUID = "000600000000303736303532511100290025"


def in_order(flight, streams):
    """From {name: (hertz, columns)}: the time since boot, the name and the values of each row."""
    rows = []
    for name, (hertz, columns) in streams.items():
        table = np.column_stack([flight.t + BOOT_S, *columns])[:: round(1.0 / hertz / STEP_S)]
        rows += [(time_s, name, values) for time_s, *values in table.tolist()]
    return sorted(rows, key=lambda row: row[0])


def pulses(flight):
    return np.round(1000 + 1000 * (0.15 + 0.8 * flight.signals) * flight.flying[:, None])


def ulog(flight, old=False, without=(), has_velocity=True, imu_hz=200, **parameters):
    """`old` has the topics of 1.9, and the motors on a second group of outputs with its own units."""
    ones, gimbal = np.ones_like(flight.t), 1500 + 300 * np.sin(0.2 * flight.t)
    topics = {
        "sensor_combined": (
            imu_hz,
            "float[3] accelerometer_m_s2;float[3] gyro_rad",
            [flight.force, flight.rates],
        ),
        "vehicle_attitude": (20, "float[4] q", [flight.quaternions]),
        "vehicle_local_position": (
            10,
            "float x;float y;float z;float vx;float vy;float vz;float v_xy_valid",
            [
                flight.position,
                flight.velocity + (0.0 if has_velocity else np.outer(flight.t, (0.4, np.nan, 0))),
                ones * has_velocity,
            ],
        ),
        "vehicle_land_detected": (2, "float landed", [~flight.flying]),
        "battery_status": (5, "float voltage_v", [flight.voltage]),
    }
    if "sensor_combined" in without:
        topics["vehicle_acceleration"] = (20, "float[3] xyz", [flight.force])
        topics["vehicle_angular_velocity"] = (50, "float[3] xyz", [flight.rates])
    if old:
        motors = 8191 * flight.signals
        topics["actuator_controls_0"] = (50, "float[4] control", [0 * ones] * 3 + [flight.throttle])
        topics["actuator_outputs"] = (20, "float[6] output", [gimbal] * 4 + [900 * ones] * 2)
        topics["actuator_outputs 1"] = (20, "float[6] output", [gimbal, motors, 4095 * ones])
    else:
        thrusts = flight.signals * (1 - flight.firmware_curve + flight.firmware_curve * flight.signals)
        topics["vehicle_thrust_setpoint"] = (50, "float[3] xyz", [0 * ones, 0 * ones, -flight.throttle])
        topics["actuator_motors"] = (10, f"float[{thrusts.shape[1] + 1}] control", [thrusts, np.nan * ones])
    topics = {name: topic for name, topic in topics.items() if name not in without}

    def message(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    def keyed(kind, key, value):
        return message(kind, bytes([len(key)]) + key.encode() + value)

    parameters = {
        "MAV_TYPE": 2,
        "MAV_SYS_ID": 7,
        "THR_MDL_FAC": flight.firmware_curve,
        "MPC_THR_HOVER": 0.5,
    } | parameters
    parts = [b"ULog\x01\x12\x35\x01" + bytes(8), keyed("I", "char[36] sys_uuid", UUID.encode())]
    parts += [
        message("F", f"{name.split()[0]}:uint64_t timestamp;{topic[1]};".encode())
        for name, topic in topics.items()
    ]
    for name, value in parameters.items():
        kind, code = ("int32_t", "<i") if isinstance(value, int) else ("float", "<f")
        parts.append(keyed("P", f"{kind} {name}", struct.pack(code, value)))
    ids = {name: number for number, name in enumerate(topics)}
    parts += [
        message("A", struct.pack("<BH", " " in name, ids[name]) + name.split()[0].encode()) for name in ids
    ]
    for time_s, name, values in in_order(
        flight, {name: (topic[0], topic[2]) for name, topic in topics.items()}
    ):
        parts.append(message("D", struct.pack(f"<HQ{len(values)}f", ids[name], round(time_s * 1e6), *values)))
        if name == "vehicle_land_detected":
            parts.append(message("S", SYNC))
    return b"".join(parts)


def dataflash(
    flight, old=False, text=False, without=(), events=(), banner="ArduCopter V4.5.7 (2a3dc4b7)", **parameters
):
    """`old` has the names and units of 3.3."""
    ones = np.ones_like(flight.t)
    # The accelerometer is logged after its filter.
    force = np.column_stack([np.interp(flight.t - 0.011, flight.t, axis) for axis in flight.force.T])
    pins = [f"{'Ch' if old else 'C'}{pin + 1}" for pin in range(flight.signals.shape[1])]
    tables = {
        "IMU": (50, "GyrX,GyrY,GyrZ,AccX,AccY,AccZ", [flight.rates, force]),
        "ATT": (10, "Roll,Pitch,Yaw", [np.degrees(flight.angles)]),
        "EKF1" if old else "XKF1": (10, "VN,VE,VD,PN,PE,PD", [flight.velocity, flight.position]),
        "CTUN": (10, "ThrOut" if old else "ThO", [flight.throttle * (1000 if old else 1)]),
        "RCOU": (25, ",".join(pins), [pulses(flight)]),
        "CURR" if old else "BAT": (10, "Volt", [flight.voltage * (100 if old else 1)]),
        "XKF4": (10, "SS", [63 * ones]),
    }
    tables = {name: table for name, table in tables.items() if name not in without}
    clock, letter, scale = ("TimeMS", "I", 1e3) if old else ("TimeUS", "Q", 1e6)
    formats = {
        name: (letter + "f" * len(table[1].split(",")), f"{clock},{table[1]}")
        for name, table in tables.items()
    }
    formats |= {"PARM": ("Nf", "Name,Value"), "MSG": ("Z", "Message")}
    formats |= {"EV": (f"{letter}I", f"{clock},Id")} if events else {}
    usual = {
        "MOT_THST_EXPO": flight.firmware_curve,
        "MOT_SPIN_MIN": 0.15,
        "MOT_SPIN_MAX": 0.95,
        "MOT_THST_HOVER": 0.35,
    }
    rows = [("MSG", [banner]), *(("PARM", pair) for pair in (usual | parameters).items())]
    timed = in_order(flight, {name: (table[0], table[2]) for name, table in tables.items()})
    timed = sorted(
        timed + [(BOOT_S + time_s, "EV", [kind]) for time_s, kind in events], key=lambda row: row[0]
    )
    rows += [(name, [round(time_s * scale), *values]) for time_s, name, values in timed]
    ids = {name: number for number, name in enumerate(formats, 1)}
    packers = {
        name: struct.Struct("<" + "".join(map(CODES.get, letters))) for name, (letters, _) in formats.items()
    }
    heads = [(ids[name], packers[name].size + 3, name, *formats[name]) for name in formats]
    if text:
        lines = [("FMT", *head) for head in heads] + [(name, *values) for name, values in rows]
        return "".join(", ".join(map(str, line)) + "\r\n" for line in lines).encode()

    def raw(values):
        return [value.encode() if isinstance(value, str) else value for value in values]

    parts = [b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", *raw(head)) for head in heads]
    return b"".join(
        parts + [bytes((0xA3, 0x95, ids[name])) + packers[name].pack(*raw(values)) for name, values in rows]
    )


def tlog(flight, hertz=20, without=(), mav_type=mavlink.MAV_TYPE_QUADROTOR):
    """Of a PX4 that does not send its parameters."""
    spare = np.zeros((len(flight.t), 8 - flight.signals.shape[1]))
    streams = {
        "HEARTBEAT": (1, [flight.flying]),
        "HIGHRES_IMU": (hertz, [flight.force, flight.rates]),
        "ATTITUDE": (hertz, [flight.angles, flight.rates]),
        "LOCAL_POSITION_NED": (hertz, [flight.position, flight.velocity]),
        "ATTITUDE_TARGET": (hertz, [flight.throttle]),
        "SERVO_OUTPUT_RAW": (hertz, [np.round(1000 + 1000 * flight.signals), spare]),
    }
    makers = {
        "HEARTBEAT": lambda _, v: mavlink.MAVLink_heartbeat_message(mav_type, 12, 128 * int(v[0]), 0, 4, 3),
        "HIGHRES_IMU": lambda us, v: mavlink.MAVLink_highres_imu_message(us, *v, *[0] * 8),
        "ATTITUDE": lambda us, v: mavlink.MAVLink_attitude_message(us // 1000, *v),
        "LOCAL_POSITION_NED": lambda us, v: mavlink.MAVLink_local_position_ned_message(us // 1000, *v),
        "ATTITUDE_TARGET": lambda us, v: mavlink.MAVLink_attitude_target_message(
            us // 1000, 0, (0,) * 4, 0, 0, 0, *v
        ),
        "SERVO_OUTPUT_RAW": lambda us, v: mavlink.MAVLink_servo_output_raw_message(us, 0, *map(int, v)),
    }
    protocol = mavlink.MAVLink(None, 1, 1)
    return b"".join(
        entry(1.7e9 + time_s, makers[name](round(time_s * 1e6), values).pack(protocol))
        for time_s, name, values in in_order(
            flight, {name: s for name, s in streams.items() if name not in without}
        )
    )
