"""Named arrays in an .npz file, with a format version and without pickle."""

import math
import os
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray


def write_snapshot(path: str | os.PathLike[str], version: int, arrays: Mapping[str, Any]) -> None:
    """An earlier file stays whole until the new one is on the disk."""
    partial = Path(f"{os.fspath(path)}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, format_version=version, **arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_snapshot(
    path: str | os.PathLike[str],
    version: int,
    names: Sequence[str],
    max_bytes: float = math.inf,
    optional: Sequence[str] = (),
) -> list[NDArray[Any]]:
    """The arrays of `names`, then those of `optional`, which are empty if the file lacks them."""
    with Path(path).open("rb") as file:
        try:
            with NpzFile(file, allow_pickle=False) as archive:
                if sum(member.file_size for member in ZipFile(file).infolist()) > max_bytes:
                    raise ValueError("too large when unpacked")
                # NumPy parses a header before the checksum is reached, and may never reach it.
                if damaged := ZipFile(file).testzip():
                    raise ValueError(f"bad CRC in {damaged}")
                found = np.asarray(archive["format_version"]).item()
                if found == version:
                    arrays = [archive[name] for name in names] + [archive.get(name, ()) for name in optional]
                    return list(map(np.asarray, arrays))
        except (
            BadZipFile,
            EOFError,
            KeyError,
            OSError,
            RuntimeError,
            TokenError,
            ValueError,
            zlib.error,
        ) as error:
            raise ValueError(f"{path} is not a valid saved model: {error}") from None
    raise ValueError(f"{path} has format version {found!r}, and this library reads version {version}")
