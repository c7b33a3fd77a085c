"""`autopilot learn`, and the files that it writes."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from pymavlink.mavparm import MAVParmDict

from autopilot.cli import main
from autopilot.drivers import log_batch
from autopilot.drivers.shelf import Slot
from autopilot.report import log_page
from autopilot.trials.scenario import load_scenario
from benchmarks.logs.simulated import record, write_test_path
from tests.autopilot.logs.made_up import MadeUp
from tests.autopilot.logs.writers import dataflash, ulog

FLIGHT = MadeUp(duration_s=40.0)
ULOG, BIN = ulog(FLIGHT), dataflash(FLIGHT)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.ulg").write_bytes(ULOG)
    Path("b.bin").write_bytes(BIN)

    def run(*arguments):
        status, (out, error) = main(["learn", *arguments]), capsys.readouterr()
        return status, json.loads(out) if "--json" in arguments else out, error

    return run


def test_a_folder_with_a_bad_file_and_a_motor_that_wears(run, monkeypatch):
    monkeypatch.setattr(log_page, "MAX_DETAILED_LOGS", 0)  # they take seconds to draw
    Path("card/old").mkdir(parents=True)
    Path("card/old/log9.ULG").write_bytes(ULOG)
    Path("card/old/log10.ulg").write_bytes(ulog(replace(FLIGHT, effectiveness=(1.0, 1.0, 0.85, 1.0))))
    Path("card/\x1b[2J<b>.bin").write_bytes(b"no log")
    Path("card/old/._log9.ULG").write_text("hidden")
    Path("card/notes.txt").write_text("not even tried")
    status, result, error = run("card", "b.bin", "--json", "--report", "r.html")
    assert status == 2
    assert error == "autopilot: card/?[2J<b>.bin: not a MAVLink telemetry log, a ULog or a DataFlash log\n"
    assert [("error" in log, Path(log["log"]).name) for log in result["logs"][1:]] == [
        (False, "log9.ULG"),
        (False, "log10.ulg"),
        (False, "b.bin"),
    ]
    (vehicle,) = result["vehicles"]
    assert [change.split(" from")[0] for change in vehicle["changes"] if "fell" in change] == ["Motor 3 fell"]
    page = Path("r.html").read_text()
    assert "Motor 3 fell" in page
    assert "&lt;b&gt;.bin" in page


def test_a_file_that_breaks_the_reader_does_not_stop_the_others(run, monkeypatch):
    read = log_batch.read_log
    monkeypatch.setattr(
        log_batch, "read_log", lambda path, **_: read(path) if path.suffix == ".bin" else 1 / 0
    )
    status, out, error = run("a.ulg", "b.bin")
    assert (status, "a.ulg: cannot be learned from" in error, "MOT_THST_HOVER" in out) == (2, True, True)


def test_qgroundcontrol_s_file(run):
    for flags in ([], ["--thrust-curve"]):
        status, result, _ = run("a.ulg", "--params", "x.params", "--json", *flags)
        rows = [line.split("\t") for line in Path("x.params").read_text().splitlines() if line[0] != "#"]
        assert (status, "THR_MDL_FAC" in result["recommended"]) == (0, bool(flags))
        assert rows == [["7", "1", name, f"{value:g}", "9"] for name, value in result["recommended"].items()]


def test_mission_planner_s_file_takes_no_line_from_the_log_s_name(run):
    name = Path("b.bin").rename("b\nARMING_CHECK,0\n.bin").name
    result, loaded = run(name, "--params", "x.param", "--json")[1], MAVParmDict()
    assert loaded.load("x.param")
    assert loaded == result["recommended"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.ulg", "--params", "b.bin"], "will not be replaced"),
        (["a.ulg", "--scenario", "b.bin"], "will not be replaced"),
        (["a.ulg", "--params", "x", "--scenario", "x"], "a file of their own"),
        (["a.ulg", "b.bin", "--params", "x"], "several vehicles"),
        (["missing.ulg"], "missing.ulg: No such file"),
        (["pipe"], "a pipe or a device"),
        (["a.ulg", "--params", "pipe"], "will not be replaced"),
        (["a.ulg"] * 5001, "limit of 5,000 logs"),
        (["a" * 300], "too long"),
        (["empty"], "a folder with no .ulg"),
    ],
)
def test_bad_use_writes_nothing(run, arguments, cause):
    Path("empty").mkdir()
    os.mkfifo("pipe")
    status, _, error = run(*arguments)
    assert (status, error.count("\n"), cause in error) == (2, 1, True)
    assert (Path("b.bin").read_bytes(), Path("x").exists()) == (BIN, False)


def test_the_simulator_flies_the_scenario_like_the_vehicle(run, tmp_path):
    logged = run("a.ulg", "--scenario", "like.toml", "--json")[1]["estimates"]
    scenario = load_scenario("like.toml", mission={"path": write_test_path(tmp_path / "path.csv", 30.0)})
    record(scenario, 0, Path("again.tlog"))
    flown = run("again.tlog", "--json")[1]["estimates"]
    for name, share in {
        "hover_throttle": 0.04,
        "thrust_gain_mps2": 0.12,
        "motor_lag_s": 0.2,
        "drag_per_s": 0.15,
    }.items():
        assert flown[name]["value"] == pytest.approx(logged[name]["value"], rel=share), name
    assert (scenario.wind.speed_mps, scenario.wind.from_deg) == pytest.approx((3.6, 124), rel=0.05)


def test_the_model_foretells_what_a_constant_cannot(run):
    errors = run("b.bin", "--forecast", "--json")[1]["forecast_rms_mps2"]
    assert all(0.03 < model < constant / 3 for model, constant in zip(errors["model"], errors["constant"]))


def test_saved_knowledge_takes_a_log_once_and_notices_a_new_thrust_curve(run):
    Path("c.ulg").write_bytes(ulog(replace(FLIGHT, firmware_curve=0.7)))
    Path("next.ulg").write_bytes(ULOG[:-1])
    Path("copy.ulg").write_bytes(ULOG)
    status, result, error = run("a.ulg", "next.ulg", "copy.ulg", "--save", "--knowledge", "kept", "--json")
    assert (error.count("Saved what"), error.count("already")) == (2, 1)
    slot = Slot(Path(result["logs"][0]["knowledge"]), "PX4")
    assert (status, "kept as" in error, slot.load().flown_s) == (0, False, pytest.approx(62, abs=3))
    error = run("c.ulg", "--save", "--knowledge", "kept")[2]
    assert "was learned with THR_MDL_FAC at 0.3, not 0.7. It is kept as" in error
    assert Slot(slot.path, "PX4").load().flown_s == pytest.approx(31, abs=2)
