"""The reports, from synthetic flights with planted errors."""

import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from autopilot.drivers.logs import read_log
from autopilot.drivers.trace import Trace
from autopilot.errors import BadInput
from autopilot.events import Event
from autopilot.knowledge.estimate import QUANTITIES, Estimate
from autopilot.report.drawing import MAX_LINE_POINTS, envelope
from autopilot.report.flight_page import write_flight_report
from autopilot.report.log_page import write_log_report
from autopilot.report.track import baseline_track, flown_track
from autopilot.status import Outcome, Tracking, flight_json
from tests.autopilot.logs.made_up import MadeUp
from tests.autopilot.logs.writers import ulog

MARKUP = r'<script>alert("x")</script> $\frac{$ {{ 7 * 7 }} &amp;'
ESTIMATES = {"hover_throttle": Estimate(0.451, 0.44, 0.46), "motor_lag_s": None}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source = path.read_text(encoding="utf-8")
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def flight(error_m=0.05, start_s=100.0, duration_s=30.0, hit_s=20.0, estimates=ESTIMATES):
    """Circles, `error_m` off to the north, and four times that after the hit."""
    time_s = np.arange(-50, 10 * duration_s + 50) / 10
    target_m = np.column_stack([5 * np.sin(time_s), 5 * np.cos(time_s), np.full_like(time_s, -6.0)])
    position_m = target_m.copy()
    position_m[:, 0] += error_m * np.where(time_s >= (np.inf if hit_s is None else hit_s), 4, 1)
    series = {
        "time_s": start_s + time_s,
        "position_m": position_m,
        "estimate_m": target_m + np.array([0.0, 0.011, 0.0]),
        "target_m": target_m,
        "learned": time_s > -2,
        "on_path": (time_s >= 0) & (time_s < duration_s),
    }
    events = [Event(start_s - 5, "take_off", "Taking off"), Event(start_s, "path_start", "Flying circles")]
    if hit_s is not None:
        events.append(Event(start_s + hit_s, "impact", "Hit: 24 m/s² unexplained"))
    trace = Trace(events, [(moment_s, estimates) for moment_s in series["time_s"][::10]])
    result = flight_json(Outcome.LANDED, None, Tracking(start_s, 1.0, 3 * error_m, 0.97), estimates, events)
    return result | {"touchdown_mps": 0.31, "true_hover_throttle": 0.457}, series, trace


def learned_log(folder, name="first.tlog", events=()):
    history = [(50.0, dict.fromkeys(ESTIMATES)), (51.0, ESTIMATES), (52.0, ESTIMATES)]
    (folder / "log").write_bytes(ulog(MadeUp(duration_s=20.0, sway=0.0)))
    changes = {
        "path": Path(name),
        "start_s": 40.0,
        "estimates": ESTIMATES,
        "history": history,
        "events": list(events),
    }
    return replace(read_log(folder / "log"), **changes)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_flight_report(path, *flight(), baseline=flight(0.2, start_s=700.0)[:2])
    return Page(path)


@pytest.mark.parametrize(
    "words",
    [
        "This flight was simulated",
        "Landed",
        "RMS error15.0 cm5.0 cm before the hit",
        "firmware's loop60.0 cm20.0 cm before the hit",
        "4.0\N{MULTIPLICATION SIGN}",
        "97 %",
        "0.31 m/s",
        "Autopilot Learner, peak 20.0 cm",
        "Firmware's loop, peak 80.0 cm",
        "truth 0.457",
        "0.440 to 0.460",
        "needs quick throttle changes",
        "20.0Hit: 24 m/s² unexplained",
    ],
)
def test_the_page_says(compared, words):
    assert words in compared.text


def test_the_page_needs_nothing_else(compared):
    assert not {"script", "link", "img", "image", "iframe", "object"} & set(compared.tags)
    assert not re.search(r"https?:|@import|url\((?!#)", compared.source)
    ids = [value for name, value in compared.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    links = [value for name, value in compared.attributes if name.endswith(("href", "src"))]
    assert {*links, *re.findall(r"url\((.*?)\)", compared.source)} <= {f"#{name}" for name in ids}


def test_the_baseline_is_lined_up_by_the_start_of_its_path():
    _, series, trace = flight()
    ours, theirs = flown_track(series, trace.events), baseline_track(*flight(start_s=700.0)[:2])
    np.testing.assert_allclose(theirs.time_s, ours.time_s, atol=1e-9)
    assert theirs.hit_s == ours.hit_s == 20.0


@pytest.mark.parametrize("hit_s", [None, -3.0, 5.0, 33.0])
def test_no_separate_rms_unless_the_hit_was_scored(hit_s):
    _, series, trace = flight(hit_s=hit_s)
    assert flown_track(series, trace.events).rms_before_hit_m() is None


def test_the_error_plot_leaves_out_the_ground_but_not_a_fall():
    _, series, trace = flight()
    series["position_m"][:10, 2] = series["position_m"][-30:, 2] = 0.0
    series["target_m"][-5:, 2] = 1.0
    assert flown_track(series, trace.events).aloft == slice(10, len(series["time_s"]) - 5)


def test_a_real_flight_is_drawn_from_the_estimate(path):
    result, series, trace = flight()
    del series["position_m"], result["touchdown_mps"], result["true_hover_throttle"]
    write_flight_report(path, result | {"time_scale": 0.8}, series, trace)
    text = Page(path).text
    assert "vehicle's own estimate" in text
    assert "1.1 cm before the hit" in text
    assert "Path slowed to80 %" in text
    assert not re.search("imulated|Ratio|Touchdown|truth", text)


def test_a_flight_with_no_path_and_no_hit(path):
    result, series, trace = flight(hit_s=None)
    series["on_path"][:] = False
    del trace.events[1:]
    write_flight_report(path, result | {"tracking_rms_m": None}, series, trace)
    text = Page(path).text
    assert "no path was scored" in text
    assert "The flight from above" in text
    assert not re.search("the hit|slowed|Scored", text)


def test_a_flight_that_never_took_off(path):
    result = flight_json(Outcome.ABORTED, "arming was refused", Tracking(), dict.fromkeys(QUANTITIES), [])
    write_flight_report(path, result, Trace().series(), Trace(), baseline=(result, Trace().series()))
    page = Page(path)
    assert "Aborted" in page.text
    assert "arming was refused" in page.text
    assert "svg" not in page.tags


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [slice(1), slice(None)])
def test_missing_and_broken_values(path, rows):
    result, series, trace = flight(estimates={"hover_throttle": Estimate(0.4, -np.inf, np.inf)})
    series["position_m"][200:300] = np.nan
    series = {name: values[rows] for name, values in series.items()}
    write_flight_report(path, dict.fromkeys(result), series, trace, baseline=(dict.fromkeys(result), series))
    assert not re.search(r"\b(None|nan|inf)\b", Page(path).text)


def test_a_two_hour_flight_stays_small(path):
    estimates = dict.fromkeys(QUANTITIES, Estimate(0.4, 0.3, 0.5))
    result, series, trace = flight(duration_s=7200.0, estimates=estimates)
    random = np.random.default_rng(0)
    series["position_m"] += random.normal(0.0, 0.1, series["position_m"].shape)
    series["learned"] = random.random(len(series["time_s"])) < 0.5
    trace.events += [Event(200.0 + second, "vehicle_warning", "Low battery") for second in range(7000)]
    write_flight_report(path, result, series, trace, baseline=(result, series))
    assert path.stat().st_size < 2_000_000
    assert "6,603 more left out" in Page(path).text


def test_thinning_keeps_a_spike():
    values = np.zeros(72_001)
    values[[31_337, -1]] = 9.0, -2.0
    time_s, kept = envelope(np.arange(len(values), dtype=float), values)
    assert len(kept) <= MAX_LINE_POINTS
    assert (time_s[kept.argmax()], kept.max(), kept.min()) == (31_337, 9.0, -2.0)


def test_text_from_a_vehicle_stays_text(path):
    result, series, trace = flight(estimates={MARKUP: Estimate(1.0, 0.0, 2.0)})
    trace.events.append(Event(110.0, MARKUP, MARKUP))
    write_flight_report(path, result | {"failure": MARKUP}, series, trace)
    page = Page(path)
    assert page.text.count(MARKUP) == 3
    assert ("data-kind", MARKUP) in page.attributes
    assert "script" not in page.tags


def test_each_log_gets_its_own_section(path):
    logs = [
        learned_log(path.parent),
        learned_log(path.parent, "<b>\udcff.tlog", [Event(47.5, "impact", MARKUP)]),
    ]
    with matplotlib.rc_context({"text.usetex": True}):  # a user's settings must not reach the figures
        write_log_report(path, logs)
    page = Page(path)
    assert "first.tlog" in page.text
    assert "<b>?.tlog" in page.text
    assert f"7.5{MARKUP}" in page.text
    assert page.text.count("0.440 to 0.460") == 2
    assert page.tags.count("svg") == 6  # the height, the throttle and the one estimate of each


@pytest.mark.parametrize("name", ["missing/report.html", "."])
def test_an_unwritable_path_is_one_line(tmp_path, name):
    with pytest.raises(BadInput, match=r"\A[^\n]*cannot write the report: [^\n]+\Z"):
        write_log_report(tmp_path / name, [])
