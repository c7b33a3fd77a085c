"""`autopilot learn` beside pyulog or pymavlink just reading the same messages, in CPU time and peak memory.

python -m benchmarks.logs.speed [MEGABYTES...]

Each log is a public one, repeated to about that size. Each side is a process of its own, and its start-up is
taken off: the time for one copy, carried back to no data.
"""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from pymavlink import mavutil
from pyulog import ULog

from autopilot.mavlink import mavlink
from autopilot.telemetry.logs import arducopter, ground_station, ulog
from benchmarks.logs import DATA, need_data

SOURCES = {
    ".ulg": "ulg/px4_v1.15b_fast_quad_cut.ulg",
    ".bin": "bin/copter3.3_log171_crash.bin",
    ".log": "bin/copter3.3_log171_crash.bin",
    ".tlog": "firmware-sitl/arducopter.tlog",
}
READ_ULOG = "import sys, pyulog; pyulog.ULog(sys.argv[1], sys.argv[2:])"
READ_MESSAGES = """import os, sys; os.environ["MAVLINK20"] = "1"
from pymavlink import mavutil
log, names = mavutil.mavlink_connection(sys.argv[1], dialect="all"), set(sys.argv[2:])
while log.recv_match(type=names): pass"""
# A child's peak memory starts from its parent's, so the parent has to be small.
LAUNCH = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)"""


def ulog_copies(path):
    """The file, and then its data again and again, each time later. A ULog never spans a reboot."""
    data, parsed = path.read_bytes(), ULog(str(path), ulog.TOPICS)
    start, rows, stamps = 16, bytearray(), []
    while start + 3 < len(data):
        size, kind = struct.unpack_from("<HB", data, start)
        if kind == ord("D") and start + 3 + size <= len(data):
            stamps.append(len(rows) + 5)  # after the header and the topic's number
            rows += data[start : start + 3 + size]
        start += 3 + size
    yield data
    block, places = np.frombuffer(rows, np.uint8), np.add.outer(stamps, np.arange(8))
    while True:
        later = block[places].view("<u8") + np.uint64(parsed.last_timestamp - parsed.start_timestamp + 10**7)
        block[places] = later.view(np.uint8)
        yield bytes(rows)


def as_text(path):
    log = mavutil.mavlink_connection(str(path))
    lines = (
        [m.get_type(), *(getattr(m, name) for name in m.get_fieldnames())] for m in iter(log.recv_msg, None)
    )
    return "".join(
        ", ".join(f"{v:.7g}" if isinstance(v, float) else str(v) for v in line) + "\n" for line in lines
    ).encode()


def write(path, megabytes):
    source = DATA / SOURCES[path.suffix]
    once = as_text(source) if path.suffix == ".log" else source.read_bytes()
    with path.open("wb") as file:
        for copy in ulog_copies(source) if path.suffix == ".ulg" else iter(lambda: once, None):
            file.write(copy)
            if file.tell() >= megabytes * 1e6:
                break
        return file.tell() / 1e6


def cost(*arguments):
    """CPU seconds and peak megabytes, which count the pages of a mapped file."""
    command = [sys.executable, "-S", "-c", LAUNCH, sys.executable, *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(command).split()))


def measure(path, megabytes):
    names = {
        ".ulg": ulog.TOPICS,
        ".tlog": [mavlink.mavlink_map[i].msgname for i in ground_station.Listener().message_ids],
    }
    reader = READ_ULOG if path.suffix == ".ulg" else READ_MESSAGES
    size = write(path, megabytes)
    return (
        size,
        *cost("-m", "autopilot", "learn", path, "--json"),
        *cost("-c", reader, path, *names.get(path.suffix, arducopter.MESSAGES)),
    )


def main():
    need_data()
    sizes = [float(word) for word in sys.argv[1:] if word not in SOURCES] or [100, 1000]
    for suffix in [word for word in sys.argv[1:] if word in SOURCES] or SOURCES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "log").with_suffix(suffix)
            one = np.min([measure(path, 0) for _ in range(3)], axis=0)  # the first may compile
            for megabytes in sizes:
                size, our_s, our_mb, their_s, their_mb = found = measure(path, megabytes)
                _, ours, _, theirs, _ = (found - one) * size / (size - one[0])
                print(f"{suffix:5} {size:5.0f} MB: {our_s:6.1f} s and {our_mb:5.0f} MB", end=" against ")
                print(f"{their_s:6.1f} s and {their_mb:5.0f} MB; {ours / theirs:.2f}x", end=" without ")
                print(f"start-up, which is {our_s - ours:.1f} s", flush=True)


if __name__ == "__main__":
    main()
