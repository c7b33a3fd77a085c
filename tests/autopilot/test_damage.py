"""Whatever has happened to a file, its reader gives a result or a BadInput."""

import random
import re

import pytest

from autopilot.cli.board import serve
from autopilot.errors import BadInput
from autopilot.mission.paths import load_path
from autopilot.mission.samples import read_samples
from autopilot.mission.site import load_site
from autopilot.telemetry.logs.files import open_log
from autopilot.trials.scenario import load_scenario
from tests.autopilot.logs.made_up import MadeUp
from tests.autopilot.logs.writers import dataflash, tlog, ulog

MOMENT = MadeUp(duration_s=0.1)
TABLE = b"t,north,east,up,remark\n0,0,0,3,a\n2.5,4.5,0,3,b\n5,4.5,-2,4,c\n"
SITE = (
    b"[fence]\npolygon = [[-9, -9], [-9, 9], [9, 0]]\n[[obstacle]]\ncorners_deg = [[47, 8]]\nheight_m = 3\n"
)
READERS = {
    "table": (TABLE, lambda path: read_samples(path, "up", [], None)),
    "path": (TABLE, load_path),
    "site": (SITE, load_site),
    "scenario": (SITE + b'[mission]\npath = "hover"\n[[event]]\nkind = "hit"\n', load_scenario),
    "configuration": (
        b'url = "x"\nout = "~/a"\nheight = 4\n',
        lambda path: serve.make_context("serve", ["x", "--config", str(path)]),
    ),
    "ulg": (ulog(MOMENT), open_log),
    "bin": (dataflash(MOMENT), open_log),
    "log": (dataflash(MOMENT, text=True), open_log),
    "tlog": (tlog(MOMENT), open_log),
}
WORDS = (
    b"",
    b"0",
    b"7",
    b"-1",
    b"nan",
    b"1e308",
    b"1e-320",
    b"9" * 30,
    b"true",
    b"[]",
    b'"',
    b"#",
    b"\n",
    b"\\u0000",
)


def damaged(data, chance):
    start, end = chance.choice([word.span() for word in re.finditer(rb"[\w.]+|\W", data)])
    new = chance.choice([*WORDS, chance.randbytes(end - start), chance.randbytes(1)])
    return data[:start] + new + (data[end:] if chance.random() < 0.9 else b"")


@pytest.mark.parametrize("kind", READERS)
def test_a_damaged_file_is_read_or_refused(tmp_path, kind):
    (data, read), chance, refused = READERS[kind], random.Random(0), []
    for number in range(60):
        (path := tmp_path / str(number)).write_bytes(damaged(data, chance))
        try:
            read(path)
        except BadInput as error:
            refused.append(error)
    assert 0 < len(refused) < 60
