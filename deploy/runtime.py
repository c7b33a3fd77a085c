"""Lays out Python and its libraries so that they run from any folder, on their own loader and C library."""

import shutil
import tempfile
import zipfile
from pathlib import Path

from deploy.boards import Processor
from deploy.packages import FROM_SOURCE, Pin, built_from_source, run

DIALECTS = ("__init__", "all", "ardupilotmega", "common")
UNUSED = (
    "lib/libLLVM-14.so",
    "lib/gconv",
    "lib/libicu[!ud]*",
    "lib/libmvec*",
    "lib/python3.11/test",
    "lib/python3.11/pydoc_data",
    "lib/python3.11/EXTERNALLY-MANAGED",
    "lib/python3.11/sitecustomize.py",
    "packages/numba/tests",
    "packages/numba/cuda/tests",
    "packages/llvmlite/tests",
    "packages/numpy/**/tests",
    "packages/numpy/**/*.a",
    "packages/pymavlink/generator",
    "packages/pymavlink/message_definitions",
    "packages/pymavlink/dialects/*/*.xml",
    "packages/*.data",
    # Optional, and on 32 bits loading one makes the whole process flush tiny numbers to zero.
    *(f"packages/{name}/*.so" for name in ("frozenlist", "propcache", "yarl")),
)


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def lay_out(processor: Processor, files: dict[Pin, Path], root: Path) -> None:
    """Makes `lib`, `packages` and `licences`."""
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        debian = Path(scratch, "debian")
        for pin, path in files.items():
            if pin.source == "debian":
                run("dpkg-deb", "--extract", path, debian)
                continue
            wheel = built_from_source(path, Path(scratch)) if pin.name == FROM_SOURCE else path
            with zipfile.ZipFile(wheel) as archive:  # with its licence, in its dist-info
                archive.extractall(root / "packages")
        libraries = debian / "usr/lib" / processor.triplet
        places = {
            debian / "lib" / processor.triplet: "lib",
            libraries / "blas": "lib",
            libraries / "lapack": "lib",
            libraries: "lib",
            debian / "usr/lib/python3.11": "lib/python3.11",
            debian / "usr/lib/python3/dist-packages": "packages",
            debian / "usr/share/common-licenses": "licences/common",
        }
        for source, target in places.items():
            shutil.copytree(source, root / target, symlinks=True, dirs_exist_ok=True)
            shutil.rmtree(source)
        shutil.copy(debian / "usr/bin/python3.11", root / "lib" / "python")
        for notice in debian.glob("usr/share/doc/*/copyright"):
            shutil.copy(notice, root / "licences" / f"{notice.parent.name}.txt")
    dialects = [path for path in root.glob("packages/pymavlink/dialects/*/*.py") if path.stem not in DIALECTS]
    for path in dialects + [path for pattern in UNUSED for path in root.glob(pattern)]:
        remove(path)
    for path in list(root.rglob("*")):
        if path.is_symlink() and not (path.exists() and path.resolve().is_relative_to(root.resolve())):
            path.unlink()
