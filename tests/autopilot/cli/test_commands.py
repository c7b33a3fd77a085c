"""The commands, as a user runs them."""

import json
import signal
import socket
import subprocess
import sys

import pytest

from autopilot.cli import main
from autopilot.drivers.shelf import Slot
from autopilot.mavlink import mavlink
from tests.autopilot.flying import SHARED_DATA, all_firmwares, needs_shared_data
from tests.autopilot.serving import LOOPBACK, SPEED, free_port, live, live_cockpit, served, wait_for

SCENARIO = """
firmware = "ardupilot"
[vehicle]
frame = "hexa-x"
[mission]
path = "line.csv"
[fence]
polygon = [[-100, -100], [-100, 100], [100, 100], [100, -100]]
ceiling_m = 60
[[obstacle]]
box_min = [30, -20, 0]
box_max = [31, 20, 40]
mapped = true
[[event]]
t_s = 6
kind = "payload"
delta_kg = 0.3
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([*map(str, arguments)])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in arguments else out, err

    return run


def start(*arguments):
    command = [sys.executable, "-m", "autopilot", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fly", "localhost:14540"], "bad URL"),
        (["watch", "udpin:127.0.0.1:99999"], "bad URL"),
        (["check", "/nonexistent/tty,57600"], "No such file"),
        (["fly", "udpin:127.0.0.1:1", "--path", "spiral"], "nor one of the named paths"),
        (["fly", "udpin:127.0.0.1:1", "--height", "nan"], "height"),
        (["fly", "udpin:127.0.0.1:1", "--height", "45"], "the ceiling is at 30 m"),
        (["fly", "udpin:127.0.0.1:1", "--site", "none.toml"], "No such file"),
        (["fly", "udpin:127.0.0.1:1", "--controller", "pid"], "pid"),
        (["trial", "nowhere.toml"], "nor one of the scenarios"),
        (["trial", "typo.toml"], "vehicle.mass: unknown key"),
        (["trial", "calm", "--seeds", "5:2"], "--seeds"),
        (["sim", "--url", "udp:1"], "cannot serve"),
        (["learn", "typo.toml"], "not a MAVLink"),
        (["replay", "none.tlog"], "No such file"),
        (["replay", "typo.toml"], "no typo.inputs beside it"),
        (["replay", ".."], "a folder"),
        (["trial", "calm", "--report", "a" * 300], "too long"),
        (["learn", "typo.toml", "--params", "a" * 300], "too long"),
        (["watch", "/nonexistent/tty", "--timeout", "-1"], "autopilot: --timeout: "),
        (["watch", "/nonexistent/tty", "--cockpit", "--camera-fov", "3"], "autopilot: --camera-fov: "),
        (["learn", "typo.toml", "--report", "typo.toml"], "will not replace it"),
        (["trial", "calm", "--report", "nowhere/report.html"], "no folder nowhere"),
        (["fly", "udpin:127.0.0.1:1", "--path", "typo.toml", "--height", "9"], "for named paths"),
        (["demo", "--speed", "nan"], "not a number"),
        (["dance"], "No such command"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(run, tmp_path, arguments, cause):
    (tmp_path / "typo.toml").write_text("[vehicle]\nmass = 2\n")
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert [path.name for path in tmp_path.iterdir()] == ["typo.toml"]


@pytest.mark.parametrize(
    ("option", "content", "cause"),
    [
        ("--signing-key", b"gr\xfcne Wiese", "save it as UTF-8"),
        ("--config", b'out = "Fl\xfcge"', "save it as UTF-8"),
        ("--config", b'site = "~no-such-user/site.toml"', "home directory"),
        ("--config", b"pilot-timeout = 3\npilot_timeout = 9", "given twice"),
    ],
)
def test_a_file_that_may_not_mean_what_it_says(run, tmp_path, option, content, cause):
    (tmp_path / "file").write_bytes(content)
    status, _, err = run("fly", "/nonexistent/tty", option, "file")
    assert (status, cause in err) == (2, True)


def test_bad_input_is_still_one_json_object(run):
    assert "bad URL" in run("fly", "nonsense", "--json")[1]["error"]


def test_help_cuts_no_summary_short(run):
    summaries = run("--help")[1].partition("Commands:")[2]
    assert summaries.split()[0] == "demo" and "..." not in summaries


def test_help_loads_nothing_heavy():
    script = "import sys; from autopilot.cli import main; main(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_a_trial_of_a_scenario_file_on_all_cores(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/scenario.toml").write_text(SCENARIO)
    (tmp_path / "files/line.csv").write_text("t,north,east,up\n0,0,0,4\n12,20,0,4\n")
    process = start("trial", "files/scenario.toml", "--seeds", "3:5", "--json")
    flights = json.loads(process.communicate()[0])["flights"]
    assert process.returncode == 0
    assert [(flight["seed"], flight["outcome"]) for flight in flights] == [(3, "landed"), (4, "landed")]
    assert all(9 < flight["min_clearance_m"] < 10.1 and flight["tracking_rms_m"] < 0.15 for flight in flights)


def test_a_crash_is_status_1_and_has_a_report(run, tmp_path):
    (tmp_path / "dead.toml").write_text('[[event]]\nkind = "motor"\nt_s = 1\nefficiency = 0\n')
    status, out, _ = run("trial", "dead.toml", "--report", "dead.html")
    assert status == 1
    assert "crashed" in out
    assert "<svg" in (tmp_path / "dead.html").read_text()


@live
@pytest.mark.parametrize("command", ["fly", "watch", "check"])
def test_no_heartbeat_gives_one_line_and_status_1(run, tmp_path, command):
    status, out, err = run(command, f"udpin:{LOOPBACK}:{free_port()}", "--timeout", 0.3)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "no heartbeat" in err
    assert not list(tmp_path.glob("flights/*"))


@live
def test_a_port_in_use_is_status_2(run):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as taken:
        taken.bind((LOOPBACK, 0))
        status, _, err = run("fly", f"udpin:{LOOPBACK}:{taken.getsockname()[1]}")
    assert (status, err.count("\n")) == (2, 1)
    assert "in use" in err


@live
@all_firmwares
def test_check_finds_fixes_and_restores(run, tmp_path, firmware):
    with served(firmware=firmware, stock=True, speed=6) as server:
        check = ("check", server.url, "--speed", 6, "--json")
        status, before, _ = run(*check)
        assert status == 1
        assert not [m for m in server.heard if isinstance(m, mavlink.MAVLink_param_set_message)]
        wanted = {
            finding["parameter"]: finding["wanted"] for finding in before["findings"] if finding["parameter"]
        }
        assert wanted

        _, fixed, _ = run(*check, "--fix")
        assert not [finding for finding in fixed["findings"] if finding["parameter"]]
        assert {name: change["to"] for name, change in fixed["changed"].items()} == wanted

        _, restored, _ = run(*check, "--restore")
        assert {finding["parameter"] for finding in restored["findings"]} >= wanted.keys()
        assert not list(tmp_path.glob("config/**/*.json"))


@live
def test_check_changes_nothing_while_armed(run):
    arming = {"kind": "pilot", "mode": "arm", "t_s": 3, "since": "start"}
    with served(stock=True, event=[arming], parameters={"COM_DISARM_PRFLT": 999}) as server:
        wait_for(lambda: server.simulator.verdict().armed)
        status, _, err = run("check", server.url, "--speed", SPEED, "--fix")
    assert status == 1
    assert "armed" in err
    assert not [m for m in server.heard if isinstance(m, mavlink.MAVLink_param_set_message)]


@live
def test_watch_reports_and_sends_no_setpoint(run):
    with served() as server:
        status, result, _ = run("watch", server.url, "--speed", SPEED, "--duration", 1.5, "--json")
    assert status == 0
    assert 0.02 < result["estimates"]["link_delay_s"]["value"] < 0.1
    assert not [m for m in server.heard if m.get_type().startswith("SET_")]


@live
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_lands_and_so_does_the_death_of_the_command(stop):
    with served() as server:
        process = start("fly", server.url, "--arm", "--height", 2.5, "--speed", SPEED, "--json")
        wait_for(lambda: server.simulator.height_m > 2, 200)
        process.send_signal(stop)
        out, _ = process.communicate()  # the processes that it started hold these pipes too
        verdict = server.simulator.verdict()
    assert not (verdict.armed or verdict.crashed)
    assert verdict.touchdown_mps < 0.7
    if stop == signal.SIGINT:
        assert (process.returncode, json.loads(out)["outcome"]) == (0, "landed")


@live_cockpit  # the shorter queue
def test_the_demo_flies_and_writes_its_report(run, tmp_path):
    status, result, err = run("demo", "--json", "--speed", SPEED)
    assert (status, result["outcome"]) == (0, "landed"), err
    assert result["learned_fraction"] > 0.5  # a busy machine may make it step down for a while
    assert result["tracking_rms_m"] < result["firmware_tracking_rms_m"] / 2
    assert [event["t_s"] for event in result["events"] if event["kind"] == "impact"] == pytest.approx(
        [22], abs=1
    )
    assert "<svg" in (tmp_path / "demo/report.html").read_text()


@needs_shared_data
def test_learn_adds_each_log_to_the_saved_knowledge(run, tmp_path):
    log = SHARED_DATA / "tlog/dronekit_flight.tlog"
    status, _, error = run("learn", log, "--save")
    assert (status, "needs --name" in error) == (2, True)
    flown_s = []
    (another := tmp_path / "another.tlog").write_bytes(log.read_bytes()[:-1])  # a log is taken only once
    for each in (log, another):
        status, result, _ = run("learn", each, "--save", "--name", "iris", "--knowledge", "kept", "--json")
        assert (status, result["knowledge"]) == (0, str(tmp_path / "kept" / "iris.npz"))
        flown_s.append(Slot(tmp_path / "kept" / "iris.npz", "ArduCopter").load().flown_s)
    assert flown_s == pytest.approx([result["flown_s"], 2 * result["flown_s"]], rel=0.1)


@needs_shared_data
@pytest.mark.parametrize("name", ["px4_sih", "arducopter"])
def test_a_simulator_s_log_is_saved_apart(run, tmp_path, name):
    run("learn", SHARED_DATA / f"firmware-sitl/{name}.tlog", "--save", "--name", "m", "--knowledge", "kept")
    assert list(tmp_path.glob("kept/**/*.npz")) == [tmp_path / "kept" / "simulated" / "m.npz"]
