import os
import random
from contextlib import suppress

import numpy as np
import pytest

from autopilot.errors import BadInput
from autopilot.mission.paths import NAMED_PATHS, STEP_S, load_path
from autopilot.mission.waypoints import read_waypoints

CLEAN = "t,north,east,up\n0,0,0,3\n2.5,4.5,0,3\n5,4.5,-2,4\n"


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "path.csv"
    path.write_bytes(text.encode(encoding))
    return load_path(path)


@pytest.mark.parametrize("name", NAMED_PATHS)
def test_a_named_path_starts_where_it_is_put_and_stays_above_it(name):
    points = load_path(name, (1, 2, 3), 60).points
    assert points[0, :3] == pytest.approx((1, 2, 3))
    assert len(points) == 60 / STEP_S + 1
    assert points[:, 2].min() >= 3


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").replace("north", "North").replace("-", "\N{MINUS SIGN}"),
        "My path,,,\n\n" + CLEAN.replace("\n", ",,\n") + ",,,\n\n# the end",
        "# " + CLEAN,
        CLEAN + "#6,9,9,9\n# 7,9,9,9\n# then, at last, land, gently\n",
        CLEAN.replace("\n", ',"past 2, or\n3 trees"\n').replace(',"past 2, or\n3 trees"', ",remark", 1),
        CLEAN.replace("\n", ",a\N{LINE SEPARATOR}b\r"),
        CLEAN.replace("\n", ",a remark\n"),
        'up,"t",east,north\n3,100,0,0\n3,"102,5",0,"4,5"\n4,105,-2,"4,5"',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_path(tmp_path, text):
    assert load(tmp_path, text).packed == load(tmp_path, CLEAN).packed


def test_a_title_in_a_windows_code_page_does_no_harm(tmp_path):
    assert load(tmp_path, "Flughöhe\n" + CLEAN, "cp1252").packed == load(tmp_path, CLEAN).packed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty file"),
        ("t,x,y,z\n0,0,0,3\n", "no header row"),
        ("t,north,east,up\n0,0,0,3\n", "at least two rows"),
        ("t,north,east,up,yaw\n0,0,0,3,0\n1,0,0,3,0\n", "line 1: the column 'yaw' must be called yaw_deg"),
        (CLEAN + "5,0,0,3\n", "line 5: t must be later"),
        (CLEAN + "6,0,0,0\n", "line 5: up must be at least 1 m"),
        (CLEAN + "6,nan,0,3\n", "line 5: 'nan' is not a usable number"),
        (CLEAN + "#VALUE!,0,0,3\n", "line 5: '#VALUE!' is not"),
        (CLEAN + "6,,0,3\n", "line 5: '' is not"),
        (CLEAN + "6,0,3\n", "line 5: expected 4 values, found 3"),
        (CLEAN + "6,1,5,0,3\n", "line 5: expected 4 values, found 5"),
        ('t,north,east,up\n0,0,0,3\n"1,200",0,0,3\n', "line 3: '1,200' is ambiguous"),
        ("t;north;east;up\n0;0,5;0;3\n1.200;0;0;3\n", "line 2: '0,5' is ambiguous"),
        (CLEAN + '# past, "the oak\n6,0,0,3\n', "line 5: a quotation mark is left open"),
        (CLEAN + '6,"1\n2",0,3\n', "line 5: .* is not a usable number"),
        (CLEAN.replace("up", "up,remark") + "6,1,5,2,3\n", "line 5: a decimal comma may have split"),
        ("name,t,north,east,up\na,0,0,0,3\n#b,1,9,0,3\nc,2,0,0,3\n", "line 3: .* a waypoint or a comment"),
        ("t,north,east,up\n0,47.3978,8.5456,3\n60,47.3981,8.5459,9\n", "look like degrees"),
        pytest.param(CLEAN + "\n" * 5_000_000, "limit of 5,000,000 lines", id="long"),
        pytest.param(CLEAN + "," * 1_000_001, "limit of 1,000,000 characters", id="wide"),
        (CLEAN + "1e6,0,0,3\n", "a path takes 0.5 to 7200 s"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        load(tmp_path, text)


LONG = "t,north,east,up,remark\n" + "".join(f"{i / 8},{i % 7},0.1,3,a\n" for i in range(20_000))


@pytest.mark.parametrize(
    ("middle", "more_lines"),
    [
        (",a\n", 0),
        (",a\n ,\n\n", 2),
        (",a\n# rest\n#9,9,9,9,a\n", 2),
        (',"' + "long\n" * 20_000 + '"\n', 20_000),
    ],
    ids=["plain", "blank", "comments", "quoted"],
)
def test_a_long_file_keeps_its_rows_and_their_line_numbers(tmp_path, middle, more_lines):
    text = LONG.replace(",a\n1000.0,", middle + "1000.0,")
    (path := tmp_path / "long.csv").write_text(text)
    assert read_waypoints(path).tolist() == [[i / 8, i % 7, 0.1, 3] for i in range(20_000)]
    for last, cause in {
        "9999,1e10,0,3": "'1e10' is not",
        "9999,0,0,0": "up must",
        "9999,0": "expected",
    }.items():
        with pytest.raises(BadInput, match=f"line {20_002 + more_lines}: {cause}"):
            load(tmp_path, text + last)


def test_no_remark_changes_the_path(tmp_path):
    chance, clean, read = random.Random(0), load(tmp_path, CLEAN).packed, 0
    for _ in range(300):
        rows, column = [line.split(",") for line in CLEAN.splitlines()], chance.randrange(5)
        remarks = ["remark", *chance.choices(['"', '"oak', 'oak"', '"a, b"', "#", "#2", "7", "oak", ""], k=3)]
        text = "\n".join(",".join([*row[:column], own, *row[column:]]) for row, own in zip(rows, remarks))
        with suppress(BadInput):
            assert load(tmp_path, text).packed == clean, text
            read += 1
    assert read > 50


def test_a_pipe_is_read_and_nothing_is_waited_for_in_vain(tmp_path):
    out, into = os.pipe()
    os.write(into, CLEAN.encode())
    os.close(into)
    assert load_path(f"/dev/fd/{out}").packed == load(tmp_path, CLEAN).packed
    os.close(out)
    os.mkfifo(pipe := tmp_path / "pipe")
    for source, cause in {
        pipe: "empty",
        "/dev/zero": "device",
        tmp_path: "directory",
        "a" * 300: "no such",
    }.items():
        with pytest.raises(BadInput, match=cause):
            load_path(source)


def test_utf_16_is_named(tmp_path):
    with pytest.raises(BadInput, match="save it as UTF-8"):
        load(tmp_path, CLEAN, "utf-16")


def test_a_dense_file_keeps_its_shape_despite_rounding(tmp_path):
    times_s = np.arange(0, 20.001, 0.02)
    rows = "".join(f"{t:.2f},{1.25 * np.sin(t):.3f},0,{3 + 0.75 * np.sin(2 * t):.3f}\n" for t in times_s)
    points = load(tmp_path, "t,north,east,up\n" + rows).points
    t = np.arange(len(points))[10:-10] * STEP_S
    assert points[10:-10, 2] == pytest.approx(3 + 0.75 * np.sin(2 * t), abs=0.002)
    assert np.abs(np.diff(points[:, 2], 2)).max() / STEP_S**2 < 3.3


def test_sparse_waypoints_do_not_overshoot(tmp_path):
    points = load(tmp_path, "t,north,east,up\n0,0,0,9\n3,0,0,2\n20,8,0,2\n23,8,0,9\n").points
    assert points[:, 2].min() > 1.99
    assert -0.01 < points[:, 0].min() < points[:, 0].max() < 8.01
