"""The boards that a bundle can be built for."""

from typing import NamedTuple


class Processor(NamedTuple):
    debian: str  # its name for the architecture
    triplet: str
    loader: str
    emulator: str
    wheel_platforms: tuple[str, ...]
    # Fixed, since Numba compiles again for any other processor than the one that it cached for.
    numba_cpu: str
    numba_features: str


class Board(NamedTuple):
    processor: Processor
    url: str
    advice: str  # for the configuration file


ARMHF = Processor(
    "armhf",
    "arm-linux-gnueabihf",
    "ld-linux-armhf.so.3",
    "qemu-arm",
    ("manylinux2014_armv7l", "manylinux_2_31_armv7l"),
    "krait",
    "+neon,+vfp4",
)
ARM64 = Processor(
    "arm64",
    "aarch64-linux-gnu",
    "ld-linux-aarch64.so.1",
    "qemu-aarch64",
    ("manylinux2014_aarch64", "manylinux_2_28_aarch64"),
    "generic",
    "+neon",
)

BOARDS = {
    "snapdragon-flight": Board(
        ARMHF,
        "udpout:127.0.0.1:14556",
        "PX4 listens here. It answers one peer, so give a ground station a MAVLink instance of its own.",
    ),
    "voxl2": Board(
        ARM64,
        "udpin:127.0.0.1:14551",
        "The vision hub's port for one local client. Set its offboard_mode to off, or it flies a\n"
        "# figure-8 in Offboard. It slows telemetry to 10 Hz, which is enough for the firmware's loop only.\n"
        '# On a Flight RB5, Jetson or Raspberry Pi, give your own link, such as "/dev/ttyAMA0,921600".',
    ),
}
