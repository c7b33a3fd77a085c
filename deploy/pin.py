"""Renews `pins/`: Debian 12's present packages, and the versions from PyPI that are installed here.

python -m deploy.pin
"""

import tempfile
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from deploy.boards import BOARDS, Processor
from deploy.packages import Pin, download_from_pypi, pins_path, private_apt, run, sha256

# What Python, NumPy, Numba and cryptography load, which is a third of what Debian has them depend on.
DEBIAN = """
    base-files gcc-12-base libblas3 libbsd0 libbz2-1.0 libc6 libedit2 libexpat1 libffi8 libgcc-s1
    libgfortran5 libicu72 liblapack3 libllvm14 liblzma5 libmd0 libpython3.11-minimal libpython3.11-stdlib
    libssl3 libstdc++6 libtinfo6 libuuid1 libxml2 libz3-4 python3-cffi-backend python3-cryptography
    python3-llvmlite python3-numba python3-numpy python3.11-minimal zlib1g
"""
# Debian has the first three. Reports are drawn on a laptop, and pymavlink needs lxml only to make dialects.
NOT_FROM_PYPI = {"cryptography", "numba", "numpy", "matplotlib", "lxml"}
HELD_BACK = {"pyulog": "1.0.1"}  # later ones need a newer NumPy than Debian's


def needed_by(name: str) -> set[str]:
    requirements = map(Requirement, metadata.requires(name) or [])
    names: set[str] = {
        canonicalize_name(each.name)
        for each in requirements
        if not each.marker or each.marker.evaluate({"extra": ""})
    }
    names -= NOT_FROM_PYPI
    return names.union(*map(needed_by, names))


def present_pins(processor: Processor, scratch: Path) -> list[Pin]:
    pins = []
    for line in run(
        *private_apt(processor, scratch / "apt"), "download", "--print-uris", *DEBIAN.split()
    ).splitlines():
        _, file_name, _, checksum = line.split()
        name, version, _ = unquote(file_name).split("_")
        pins.append(Pin("debian", name, version, checksum.removeprefix("SHA256:")))
    versions = {name: metadata.version(name) for name in needed_by("autopilot-learner")} | HELD_BACK
    download_from_pypi(
        processor, [f"{name}=={version}" for name, version in versions.items()], scratch / "pypi"
    )
    for path in (scratch / "pypi").iterdir():
        name = canonicalize_name(path.name.partition("-")[0])
        pins.append(Pin("pypi", name, versions[name], sha256(path)))
    return sorted(pins)


def main() -> None:
    for board in BOARDS.values():
        with tempfile.TemporaryDirectory() as scratch:
            lines = [" ".join(pin) for pin in present_pins(board.processor, Path(scratch))]
        header = "# Source, name, version and SHA-256. `python -m deploy.pin` writes this."
        pins_path(board.processor).write_text("\n".join((header, *lines, "")))


if __name__ == "__main__":
    main()
