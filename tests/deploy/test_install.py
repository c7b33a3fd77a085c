"""The archive and its install script, with a shell script in place of Python."""

import os
import subprocess
import tarfile
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from autopilot.cli import main
from autopilot.cli.board import serve
from deploy import packages
from deploy.boards import BOARDS
from deploy.bundle import copy_board_files, pack
from deploy.packages import BuildFailed, Pin, fetch, read_pins
from deploy.pin import NOT_FROM_PYPI
from tests.autopilot.serving import wait_for

RC_LOCAL = "#!/bin/sh -e\nstart-wifi\nexit 0\n"


class Board:
    def __init__(self, folder):
        self.folder, self.root, self.tools = folder, folder / "root", folder / "tools"
        (self.root / "etc").mkdir(parents=True)
        (self.root / "etc/rc.local").write_text(RC_LOCAL)
        (self.root / "run").mkdir()
        self.tools.mkdir()
        self.variables = os.environ | {
            "DESTDIR": str(self.root),
            "PATH": f"{self.tools}:{os.environ['PATH']}",
        }
        self.settings = self.root / "etc/autopilot-learner/autopilot.toml"
        self.cut_power_at(None)

    def cut_power_at(self, count):
        """The script dies at this call of `sync`, each of which comes just before or after a rename."""
        (calls := self.tools / "calls").write_text("")
        self.add_tool("sync", f'echo >>{calls}\n[ "$(wc -l <{calls})" != {count} ] || kill -KILL 0')

    def add_tool(self, name, script):
        (self.tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.tools / name).chmod(0o755)

    def unpacked(self, version, board="snapdragon-flight", status=0, serving=None):
        (tree := self.folder / version).mkdir()
        copy_board_files(BOARDS[board], tree)
        (tree / "kernel.nbi").write_text("index")
        echo = f'echo {version} "$XDG_CONFIG_HOME" "$@"'
        (tree / "bin/python").write_text(
            f"#!/bin/sh\ncase $4 in serve) {serving or echo} ;; *) {echo} ;; esac\nexit {status}\n"
        )
        with tarfile.open(pack(tree, self.folder, "bundle")) as archive:
            subprocess.run(["tar", "xf", archive.name], cwd=self.folder, check=True)
            return self.folder / archive.getnames()[0]

    def install(self, bundle, *arguments):
        command = [bundle / "install.sh", *arguments]
        return subprocess.run(
            command, env=self.variables, capture_output=True, text=True, start_new_session=True
        )

    def service(self, *arguments):
        command = [self.root / "opt/autopilot-learner/current/bin/service", *arguments]
        return subprocess.check_output(command, env=self.variables, text=True, timeout=10)

    def runs(self):
        """What the service would."""
        return self.service().split()


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path)


def test_upgrade_and_roll_back_keep_the_configuration_and_the_knowledge(board):
    one, two, three = map(board.unpacked, ("one", "two", "three"))
    assert "no earlier version" in board.install(one, "--roll-back").stderr
    assert board.install(one).returncode == 0
    assert board.runs()[1:] == [
        f"{board.root}/var/lib",
        "-P",
        "-m",
        "autopilot",
        "serve",
        "--config",
        str(board.settings),
    ]
    board.settings.write_text("mine")
    (learned := board.root / "var/lib/autopilot-learner/knowledge").mkdir(parents=True)
    for bundle, arguments, version in (
        (two, [], "two"),
        (two, [], "two"),
        (two, ["--roll-back"], "one"),
        (three, [], "three"),
        (three, ["--roll-back"], "one"),
    ):
        assert board.install(bundle, *arguments).returncode == 0
        assert board.runs()[0] == version
    assert (board.settings.read_text(), learned.exists()) == ("mine", True)
    assert len(list((board.root / "opt/autopilot-learner").iterdir())) == 3  # two versions and the link
    shebang, started, *rest = (board.root / "etc/rc.local").read_text().splitlines()
    assert ([shebang, *rest], "service --start" in started) == (RC_LOCAL.splitlines(), True)
    assert subprocess.check_output([board.root / "usr/local/bin/autopilot"]).startswith(b"one ")


@pytest.mark.parametrize("count", range(1, 7))
def test_an_upgrade_that_is_cut_off_leaves_a_whole_version_and_can_be_run_again(board, count):
    one, two = map(board.unpacked, ("one", "two"))
    board.install(one)
    board.cut_power_at(count)
    assert board.install(two).returncode < 0
    assert board.runs()[0] == ("one" if count < 6 else "two")
    board.cut_power_at(None)
    assert (board.install(two).returncode, board.runs()[0]) == (0, "two")
    assert (board.install(two, "--roll-back").returncode, board.runs()[0]) == (0, "one")


def test_a_bundle_that_is_damaged_or_fails_its_self_test_changes_nothing(board):
    board.install(board.unpacked("one"))
    ((damaged := board.unpacked("two")) / "bin/service").write_text("")
    assert "damaged" in board.install(damaged).stderr
    assert "self-test failed" in board.install(board.unpacked("three", status=1)).stderr
    assert board.runs()[0] == "one"
    assert len(list((board.root / "opt/autopilot-learner").iterdir())) == 2  # and takes no room


def test_installing_again_mends_a_damaged_version_and_keeps_the_one_before(board):
    board.install(board.unpacked("one"))
    board.install(two := board.unpacked("two"))
    (board.root / "opt/autopilot-learner/current/bin/python").write_text("")
    assert (board.install(two).returncode, board.runs()[0]) == (0, "two")
    assert (board.install(two, "--roll-back").returncode, board.runs()[0]) == (0, "one")


def test_installing_again_restores_an_emptied_index_of_kernels(board):
    board.install(one := board.unpacked("one"))
    (index := board.root / "opt/autopilot-learner/current/kernel.nbi").write_text("")
    assert (board.install(one).returncode, index.read_text()) == (0, "index")


def test_without_systemd_one_service_runs_and_a_stop_waits_for_its_landing(board):
    log = board.folder / "log"
    flight = "trap 'sleep 0.2; echo landed; exit' TERM; echo flying; while :; do sleep 0.05; done"
    board.install(board.unpacked("one", serving=flight))
    board.add_tool("logger", f"cat >>{log}")
    for _ in range(2):
        board.service("--start")
        wait_for(lambda: log.exists() and log.read_text(), 10)
    board.service("--stop")
    assert [word for word in log.read_text().split() if word != "Terminated"] == ["flying", "landed"]


@pytest.mark.parametrize("name", BOARDS)
def test_each_boards_configuration_only_watches_and_on_loopback(board, name):
    board.install(board.unpacked("one", name))
    values = serve.make_context("serve", ["--config", str(board.settings)]).params
    assert (values["url"], values["standby"], values["listen"]) == (BOARDS[name].url, False, "localhost:8420")


@pytest.mark.parametrize("name", BOARDS)
def test_every_dependency_is_pinned(name):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    wanted = {Requirement(each).name for each in project["dependencies"]} - NOT_FROM_PYPI
    assert wanted <= {pin.name for pin in read_pins(BOARDS[name].processor)}


def test_a_package_with_another_checksum_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "read_pins", lambda _: [Pin("pypi", "click", "8.1", "0" * 64)])
    monkeypatch.setattr(
        packages, "download_from_pypi", lambda *_: (tmp_path / "click.whl").write_text("other")
    )
    with pytest.raises(BuildFailed, match="checksum of click"):
        fetch(BOARDS["voxl2"].processor, tmp_path)


def test_it_says_which_tools_the_host_lacks(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["bundle", "--board", "voxl2"]) == 1
    assert "qemu-aarch64 (package qemu-user)" in capsys.readouterr().err
