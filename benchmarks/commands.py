"""Every command and public class on a small and a large input, beside its peer or floor, in CPU time.

python -m benchmarks.commands [start] [tables] [logs] [trials] [live] [learners] [fits]

A command is a whole process with its children, and its memory is the peak of the largest.
The first run after a change also compiles. Set OPENBLAS_NUM_THREADS=1, or NumPy's idle threads count.
`watch` and `fly` run at twice real time; the times in their names are the vehicle's.
`live` uses loopback ports. `bundle` and `serve` are left to `benchmarks.bundle`.
"""

import socket
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np

import kernels
from benchmarks.logs import need_data
from benchmarks.logs.speed import cost, measure, write
from benchmarks.regression.timing import side_by_side

STEPS = 20
LOAD_TEXT = "import numpy; table = numpy.loadtxt('{}', delimiter=',', skiprows=1)"
LEAST_SQUARES = "; table[:, 0] = 1; numpy.linalg.lstsq(table[:, :-1], table[:, -1], rcond=None)"
LISTEN = """import time; from pymavlink import mavutil
link, end_s = mavutil.mavlink_connection('{}'), time.time() + {}; link.mav.heartbeat_send(6, 8, 0, 0, 0)
while time.time() < end_s: link.recv_match(blocking=True, timeout=1)"""
READ_LOG = """import sys; from pymavlink import mavutil
log = mavutil.mavlink_connection(sys.argv[1])
while log.recv_msg(): pass"""
LOAD_KERNEL = "import kernels; kernels.OnlineGradientDescent(1).learn_one([1.0], 1.0)"


def command(words):
    return cost("-m", "autopilot", *words.split())


def python(code):
    return cost("-c", code)


def show(case, ours, peer_name, peer):
    """Each side is its seconds and, for a process, its megabytes."""
    sides = [f"{s:9.3g} s {f'{mb[0]:.0f} MB' if mb else '':>8}" for s, *mb in (ours, peer)]
    print(f"{case:50} {sides[0]}   {peer_name:18} {sides[1]} {ours[0] / peer[0]:8.3g}x", flush=True)


def start():
    floor = python("import click")
    show("--help", command("--help"), "import click", floor)
    show("import autopilot", python("import autopilot"), "import click", floor)
    show("import kernels", python("import kernels"), "import numba", python("import numba"))


def tables():
    chance = np.random.default_rng(0)
    for rows, columns in ((23, 2), (410_000, 5), (13_000, 150)):
        x = chance.normal(size=(rows, columns - 1))
        table = np.column_stack((x, x.sum(axis=1) + chance.normal(size=rows)))
        header = ",".join([*(f"x{i}" for i in range(columns - 1)), "y"])
        np.savetxt("table.csv", table, "%.6f", ",", header=header, comments="")
        floor = python(LOAD_TEXT.format("table.csv") + LEAST_SQUARES)
        show(f"fit, {rows:,} by {columns}", command("fit table.csv --target y"), "loadtxt, lstsq", floor)
    for rows in (23, 1_280_000):
        times_s = np.linspace(0, min(rows, 7000), rows)
        table = np.column_stack((times_s, 9 * np.sin(times_s / 5), 9 * np.cos(times_s / 7), 5 + 0 * times_s))
        np.savetxt("path.csv", table, "%.6f", ",", header="t,north,east,up", comments="")
        ours = python("from autopilot.mission.paths import load_path; load_path('path.csv')")
        show(f"a path, {rows:,} rows", ours, "loadtxt", python(LOAD_TEXT.format("path.csv")))


def logs():
    need_data()
    for suffix, peer_name in ((".ulg", "pyulog"), (".bin", "pymavlink"), (".tlog", "pymavlink")):
        for megabytes in (0, 17):
            size_mb, *costs = measure(Path("log" + suffix), megabytes)
            show(f"learn, {size_mb:.0f} MB {suffix}", costs[:2], peer_name, costs[2:])
    write(Path("log.ulg"), 0)
    floor = python("import pyulog; pyulog.ULog('log.ulg')")
    show("learn --report, 3 MB .ulg", command("learn log.ulg --report log.html"), "pyulog", floor)
    show("read_log, 3 MB .ulg", python("import autopilot; autopilot.read_log('log.ulg')"), "pyulog", floor)


def trials():
    floor = python(LOAD_KERNEL)
    for duration_s in (3, 330):
        Path("trial.toml").write_text(f"[mission]\npath = 'wander'\nduration_s = {duration_s}")
        show(f"trial, {duration_s} s", command("trial trial.toml"), "one kernel", floor)
    show("run_trial, 40 s", python("import autopilot; autopilot.run_trial('wander')"), "one kernel", floor)
    show("selftest", command("selftest"), "one kernel", floor)


def live():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    url, serve = f"udpout:{address}", f"-m autopilot sim --speed 2 --url udpin:{address}"
    with subprocess.Popen([sys.executable, *serve.split()], stderr=subprocess.PIPE) as simulator:
        try:
            simulator.stderr.readline()
            show("check", command(f"check {url} --speed 2"), "pymavlink, 1 s", python(LISTEN.format(url, 1)))
            script = (
                f"import autopilot; autopilot.connect('{url}', speed=2, remember=False, out='idle').close()"
            )
            show("connect", python(script), "one kernel", python(LOAD_KERNEL))
            link = f"{url} --speed 2 --no-remember --json"
            ours = command(f"watch {link} --duration 10 --out watched")
            show("watch, 10 s", ours, "pymavlink, 10 s", python(LISTEN.format(url, 5)))
            ours = command(f"fly {link} --arm --duration 11")
            show("fly, about a minute", ours, "pymavlink, 60 s", python(LISTEN.format(url, 30)))
        finally:
            simulator.terminate()
    [recording] = Path("flights").glob("*.tlog")
    show("replay of that", command(f"replay {recording}"), "pymavlink", cost("-c", READ_LOG, recording))


def race(case, ours, peer_name, peer, calls=1):
    times_s = side_by_side({"ours": ours, "peer": peer}, repeats=3)
    show(case, [times_s["ours"] / calls], peer_name, [times_s["peer"] / calls])


def samples():
    chance = np.random.default_rng(0)
    for rows, features in ((37, 3), (21_000, 90)):
        x = chance.normal(size=(rows, features))
        yield x, x.sum(axis=1) + chance.normal(size=rows)


def race_steps(model, x, y, peer_name, peer):
    """A step learns one sample and predicts another, with the window full."""
    for sample in zip(x, y):
        model.learn_one(*sample)
    steps = list(zip(x[:STEPS], y[:STEPS], x[:STEPS] + 0.1))

    def ours():
        for features, target, query in steps:
            model.learn_one(features, target)
            model.predict_one(query)

    case = f"{type(model).__name__}, a step, {len(x):,} by {x.shape[1]}"
    race(case, ours, peer_name, lambda: [peer(x, y, query) for *_, query in steps], STEPS)


def solve(x, y, query):
    return query @ np.linalg.solve(x.T @ x, x.T @ y)


def search(x, y, query):
    return y[np.argpartition(((x - query) ** 2).sum(axis=1), 16)[:16]].mean()


def descend(x, y, query):
    return query @ (x[1] + 1e-3 * (y[0] - x[0] @ x[1]) * x[0])


def learners():
    for x, y in samples():
        rows, features = x.shape
        race_steps(kernels.SlidingWindowRegressor(features, rows), x, y, "NumPy's refit", solve)
        race_steps(kernels.OnlineGradientDescent(features), x, y, "NumPy's step", descend)
        race_steps(kernels.NeighbourRegressor(features, rows), x, y, "NumPy's search", search)
        race_steps(kernels.LocalLinearRegressor(features, rows), x, y, "NumPy's search", search)
        race_steps(kernels.NeuralNetwork(features), x, y, "a linear step", descend)


def polyfit_by_fold(t, v):
    """The fits that choosing a degree needs."""
    folds = np.arange(len(t)) % 10
    return [
        np.polyfit(t[folds != fold], v[folds != fold], degree) for degree in range(1, 9) for fold in range(10)
    ]


def fits():
    for x, y in samples():
        size, line = f"{len(x):,} by {x.shape[1]}", kernels.least_squares(x, y)
        for fit in (kernels.least_squares, kernels.gradient_descent):
            race(f"{fit.__name__}, {size}", partial(fit, x, y), "lstsq", partial(np.linalg.lstsq, x, y, None))
        race(f"LinearModel.predict, {size}", partial(line.predict, x), "dot", partial(np.dot, x, x[0]))

        t, v = x.ravel(), np.sin(x.ravel())
        curve = kernels.fit_polynomial(t, v, 5)
        for ours, arguments, peer, peer_arguments in (
            (kernels.fit_polynomial, (t, v, 5), np.polyfit, (t, v, 5)),
            (kernels.choose_degree, (t, v), polyfit_by_fold, (t[:5000], v[:5000])),
            (kernels.grid_search, (t, v), np.polyfit, (t, v, 1)),
            (kernels.polynomial_features, (t, 5), np.vander, (t, 6)),
            (curve.predict, (t,), np.polyval, (t[:6], t)),
        ):
            case = f"{ours.__qualname__}, {len(t):,} by 1"
            race(case, partial(ours, *arguments), peer.__name__, partial(peer, *peer_arguments))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, tables, logs, trials, live, learners, fits)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or parts:
            parts[name]()
