"""Saved knowledge: whose it is, and what becomes of a file that cannot be flown on."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from autopilot import BadInput, run_trial
from autopilot.drivers.keeper import Keeper
from autopilot.drivers.realtime import TICKS_PER_STATUS
from autopilot.drivers.shelf import SetAside, Shelf, Slot
from autopilot.firmware.px4 import Px4
from tests.autopilot.flying import UNWATCHED_MOTORS, Flight, all_firmwares

FORMAT_1 = Path(__file__).with_name("knowledge-format-1.npz")  # of the `figure8-fast` scenario


@pytest.fixture
def slot(tmp_path):
    return Slot(Path(shutil.copy(FORMAT_1, tmp_path / "ours.npz")), "PX4-ours")


def vehicle(identity="PX4-ours", **keys):
    keys = {"has_hardware_id": True, "is_simulated": False} | keys
    return SimpleNamespace(identity=identity, firmware=Px4((1, 1)), **keys)


def rewrite(path, **changes):
    with np.load(path) as archive:
        arrays = dict(archive) | changes
    np.savez(path, **arrays)


def fly(shelf, **keys):
    flight = Flight(settings=UNWATCHED_MOTORS, **keys)
    keeper, events = Keeper(shelf, flight.loop, False, lambda request: flight.requests.append(request)), []
    while flight.loop.outcome is None:
        events += keeper.review([event for _ in range(TICKS_PER_STATUS) for event in flight.step()])
        keeper._worker.submit(bool).result()  # time runs far quicker here than any disk
    return {event.kind: event.text for event in events + keeper.close([]) if "knowledge" in event.kind}


def test_format_1_opens_whole_and_flies(slot):
    knowledge = slot.load()
    with np.load(FORMAT_1) as archive:
        for name in set(archive) - {"format_version", "owner"}:
            assert np.array_equal(getattr(knowledge, name), archive[name]), name
    slot.save(knowledge)
    assert slot.load() == knowledge
    kinds = [event["kind"] for event in run_trial("figure8-fast", knowledge=knowledge).result["events"]]
    assert "excitation" not in kinds
    assert kinds[-1] == "landed"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(b""), "not a valid"),
        (lambda path: path.write_bytes(path.read_bytes()[:-3000]), "not a valid"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000] + b"x" + path.read_bytes()[9001:]), "CRC"),
        (lambda path: path.write_bytes(bytes(5 << 20)), "too large"),
        (lambda path: np.savez_compressed(path, zeros=np.zeros(1 << 20)), "too large when unpacked"),
        (lambda path: rewrite(path, drag=np.array([{}], object)), "not a valid"),
        (lambda path: rewrite(path, base_throttle=np.nan), "impossible base_throttle"),
        (lambda path: rewrite(path, thrust=np.ones((3, 2))), "impossible thrust"),
        (lambda path: rewrite(path, curve_names=["A"], curve_values=["high"]), "could not convert"),
        (lambda path: rewrite(path, format_version=2), "format version 2"),
        (lambda path: rewrite(path, owner="PX4-theirs"), "another vehicle"),
        (lambda path: rewrite(path, owner="ArduCopter"), "another vehicle"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"'shape': (7", b"'shape': {7")), "CRC"),
    ],
)
def test_a_file_that_cannot_be_flown_on_is_set_aside_unchanged(slot, spoil, cause):
    knowledge = slot.load()
    spoil(slot.path)
    content = slot.path.read_bytes()
    for number in (1, 2):
        slot.path.write_bytes(content)
        with pytest.raises(SetAside, match=f"{cause}.*ours.set-aside-{number}.npz"):
            slot.load()
        assert slot.load() is None
        slot.save(knowledge)
    assert [path.read_bytes() for path in slot.path.parent.glob("*set-aside*")] == [content, content]


def test_a_log_without_the_hardware_id_does_not_erase_it(slot):
    anonymous = Slot(slot.path, "PX4")
    anonymous.save(anonymous.load())
    with pytest.raises(SetAside, match="another vehicle"):
        Slot(slot.path, "PX4-theirs").load()


def test_what_was_learned_under_another_thrust_curve_is_set_aside(slot):
    before = Slot(slot.path, slot.owner, {"THR_MDL_FAC": 0.3})
    before.save(before.load())
    assert slot.load() and slot.curve == before.curve  # which this vehicle has not reported
    with pytest.raises(SetAside, match=r"THR_MDL_FAC at 0\.3, not 0\.6"):
        Slot(slot.path, slot.owner, {"THR_MDL_FAC": 0.6}).load()


def test_a_save_that_fails_leaves_the_old_file(slot):
    with mock.patch.object(os, "fsync", side_effect=OSError("no space")), pytest.raises(OSError):
        slot.save(slot.load().model_copy(update={"flown_s": 1.0}))
    assert [path.read_bytes() for path in slot.path.parent.iterdir()] == [FORMAT_1.read_bytes()]


def test_a_vehicle_is_known_by_its_hardware_id_or_name_and_never_by_its_system_id(tmp_path):
    unnamed, named = Shelf.open(tmp_path, None), Shelf.open(tmp_path, "Zoë 2")
    assert unnamed.slot(vehicle()) == Slot(tmp_path / "PX4-ours.npz", "PX4-ours")
    assert unnamed.slot(vehicle("system-1", has_hardware_id=False)) is None
    assert named.slot(vehicle("system-1", has_hardware_id=False)) == Slot(tmp_path / "Zoë 2.npz", "PX4")
    assert named.slot(vehicle(is_simulated=True)).path == tmp_path / "simulated" / "Zoë 2.npz"


@pytest.mark.parametrize("name", ["", "../x", "a/b", "x.set-aside-1", "x" * 65])
def test_a_name_is_never_a_path(tmp_path, name):
    with pytest.raises(BadInput, match="the name"):
        Shelf.open(tmp_path, name)


@all_firmwares
def test_a_simulated_flight_is_remembered_apart_from_the_real_vehicle_of_that_name(slot, firmware):
    shelf, owner = Shelf.open(slot.path.parent, "ours"), "ArduCopter" if firmware == "ardupilot" else "PX4"
    assert list(fly(shelf, firmware=firmware)) == ["knowledge_saved"]
    first_s = Slot(shelf.folder / "simulated" / "ours.npz", owner).load().flown_s
    assert list(fly(shelf, firmware=firmware)) == ["knowledge_loaded", "knowledge_saved"]
    assert Slot(shelf.folder / "simulated" / "ours.npz", owner).load().flown_s > first_s + 10
    assert slot.path.read_bytes() == FORMAT_1.read_bytes()


def test_another_vehicle_under_the_same_name_starts_afresh(tmp_path):
    shelf = Shelf.open(tmp_path, "ours")
    fly(shelf)
    events = fly(shelf, vehicle={"mass_kg": 3})
    assert list(events) == ["knowledge_set_aside", "knowledge_saved"]
    assert "another vehicle" in events["knowledge_set_aside"]


def test_knowledge_of_the_airframe_that_a_flight_controller_came_from_is_set_aside(tmp_path):
    shelf = Shelf.open(tmp_path, "ours")
    fly(shelf, vehicle={"thrust_to_weight": 1.8})
    rewrite(path := tmp_path / "simulated" / "ours.npz", owner="PX4")
    content = path.read_bytes()
    events = fly(shelf, vehicle={"thrust_to_weight": 6})
    assert list(events) == [f"knowledge_{kind}" for kind in ("loaded", "dropped", "set_aside", "saved")]
    assert path.with_suffix(".set-aside-1.npz").read_bytes() == content != path.read_bytes()


def test_a_folder_that_cannot_be_written_costs_no_flight(tmp_path):
    (tmp_path / "simulated").touch()
    assert list(fly(Shelf.open(tmp_path, "ours"))) == ["knowledge_not_saved"]
