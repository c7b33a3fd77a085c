import os

import pytest

NICENESS = 10


@pytest.fixture(autouse=True)
def own_configuration(tmp_path, monkeypatch):
    """No test reads or writes the user's saved knowledge and parameters."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """The two queues of live tests mostly wait."""
    return len(os.sched_getaffinity(0)) + 2


def pytest_runtest_setup(item):
    """The live tests are handed out first, and the rest give way to them."""
    is_live = any(mark.args[0].startswith("live") for mark in item.iter_markers("xdist_group"))
    if "PYTEST_XDIST_WORKER" in os.environ and not is_live:
        os.nice(max(NICENESS - os.nice(0), 0))
