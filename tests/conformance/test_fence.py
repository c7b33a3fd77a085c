"""The stored fence, its parameters, and the download of it."""

import pytest
from pymavlink.dialects.v20 import all as mavlink

FENCE = mavlink.MAV_MISSION_TYPE_FENCE
CORNER, KEEP_OUT = (
    mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION,
    mavlink.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION,
)
FACTORY = {
    "px4": {"GF_ACTION": 2, "GF_MAX_HOR_DIST": 0, "GF_MAX_VER_DIST": 0},
    "ardupilot": {
        "FENCE_ENABLE": 0,
        "FENCE_AUTOENABLE": 0,
        "FENCE_TYPE": 7,
        "FENCE_MARGIN": 2,
        "FENCE_OPTIONS": 0,
    },
}


def count(vehicle):
    vehicle.mav.mission_request_list_send(1, 1, FENCE)
    return vehicle.answer("MISSION_COUNT", lambda reply: reply.mission_type == FENCE).count


def item(vehicle, number):
    vehicle.mav.mission_request_int_send(1, 1, number, FENCE)
    reply = vehicle.answer(
        "MISSION_ITEM_INT", lambda reply: (reply.mission_type, reply.seq) == (FENCE, number)
    )
    return reply and (reply.command, reply.param1, reply.x, reply.y)


def test_fence_download(vehicle):
    vehicle.ready()
    expected = FACTORY[vehicle.firmware]
    assert {name: vehicle.get(name) for name in expected} == pytest.approx(expected)
    assert vehicle.request("AUTOPILOT_VERSION").capabilities & mavlink.MAV_PROTOCOL_CAPABILITY_MISSION_FENCE
    assert count(vehicle) == 0
    vehicle.mav.mission_ack_send(1, 1, mavlink.MAV_MISSION_ACCEPTED, FENCE)

    here = vehicle.request("GLOBAL_POSITION_INT")
    offsets_e7 = [(-2000, -2000), (-2000, 2000), (3000, 0)]
    items = [(CORNER, 3, here.lat + north, here.lon + east) for north, east in offsets_e7]
    items.append((KEEP_OUT, 2.5, here.lat + 1000, here.lon))
    vehicle.peer.store_fence(vehicle, items)
    assert count(vehicle) == 4
    assert [item(vehicle, number) for number in (0, 1, 1, 2, 3)] == [items[n] for n in (0, 1, 1, 2, 3)]
    assert item(vehicle, 0) == (None if vehicle.is_px4 else items[0])  # PX4 insists on their order
