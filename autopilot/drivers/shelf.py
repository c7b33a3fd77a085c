"""The folder of saved knowledge: one file for each vehicle, and simulated ones apart."""

import math
import re
from dataclasses import dataclass, field
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ValidationError

from autopilot.errors import BadInput
from autopilot.mission.knowledge import Knowledge
from autopilot.storage import kept_folder
from autopilot.telemetry.vehicle import Vehicle
from kernels.snapshot import read_snapshot, write_snapshot

FORMAT = 1
FIELDS = tuple(name for name in Knowledge.model_fields if name != "kind")
EXTRAS = ("curve_names", "curve_values", "logs")  # that a file need not have
CURVE_TOLERANCE = 0.005
MAX_BYTES = 4 << 20  # twenty times a full one
MAX_LOGS = 1000  # that a file knows it has
NAME = re.compile(r"\w[\w -]{0,63}")


class SetAside(Exception):
    """A file could not be flown on, and now has another name."""


@dataclass
class Slot:
    """Where one vehicle's knowledge is kept."""

    path: Path
    owner: str  # the firmware's name, then a hyphen and the hardware id if the vehicle gives one
    # Those of the parameters that decide what a throttle does which the vehicle has reported.
    curve: dict[str, float] = field(default_factory=dict)
    logs: list[int] = field(default_factory=list)  # a digest of each that has been added, oldest first

    def load(self) -> Knowledge | None:
        """None if there is none yet. Raises SetAside, or OSError if it can be neither read nor moved."""
        if not self.path.exists():
            return None
        try:
            if self.path.is_fifo() or self.path.is_char_device():
                raise ValueError(f"{self.path} is not a file")
            if self.path.stat().st_size > MAX_BYTES:
                raise ValueError(f"{self.path} is too large to be saved knowledge")
            owner, *arrays, names, values, logs = read_snapshot(
                self.path, FORMAT, ("owner", *FIELDS), MAX_BYTES, EXTRAS
            )
            knowledge = Knowledge(**{name: array.tolist() for name, array in zip(FIELDS, arrays)})
            if not all(a == b for a, b in zip(str(owner).split("-"), self.owner.split("-"))):
                raise ValueError(f"{self.path} is from another vehicle")
            saved = dict(zip(map(str, names.flat), values.astype(float).ravel().tolist()))
            digests = logs.astype(np.int64).ravel().tolist()
            for name in saved.keys() & self.curve.keys():
                if not math.isclose(saved[name], self.curve[name], abs_tol=CURVE_TOLERANCE):
                    raise ValueError(
                        f"{self.path} was learned with {name} at {saved[name]:g}, not {self.curve[name]:g}"
                    )
        except ValidationError as error:
            raise self._set_aside(f"{self.path} has an impossible {error.errors()[0]['loc'][0]}") from error
        except (TypeError, ValueError, MemoryError) as error:
            raise self._set_aside(str(error)) from error
        self.owner = max(self.owner, str(owner), key=len)  # a log without the id must not erase it
        self.curve, self.logs = saved | self.curve, digests
        return knowledge

    def save(self, knowledge: Knowledge) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        arrays = {name: np.array(getattr(knowledge, name)) for name in FIELDS}
        extras = (
            np.array(list(self.curve), str),
            np.array(list(self.curve.values()), float),
            np.array(self.logs[-MAX_LOGS:], np.int64),
        )
        write_snapshot(self.path, FORMAT, arrays | {"owner": self.owner} | dict(zip(EXTRAS, extras)))

    def disown(self) -> SetAside:
        return self._set_aside(f"{self.path} does not fit how this vehicle flies")

    def _set_aside(self, reason: str) -> SetAside:
        names = (self.path.with_suffix(f".set-aside-{number}.npz") for number in count(1))
        aside = self.path.rename(next(name for name in names if not name.exists()))
        self.logs = []
        return SetAside(f"{reason}. It is kept as {aside.name}")


@dataclass(frozen=True)
class Shelf:
    folder: Path
    name: str | None  # the user's for this vehicle, in place of its hardware id

    @classmethod
    def open(cls, folder: str | PathLike[str] | None, name: str | None) -> Self:
        if name is not None and not NAME.fullmatch(name):
            raise BadInput(
                f"the name {name!r} must be 1 to 64 letters, digits, spaces, hyphens or underscores"
            )
        path = kept_folder("knowledge") if folder is None else Path(folder)
        if path.is_file():
            raise BadInput(f"{path} is a file, and knowledge is kept in a folder")
        return cls(path.absolute(), name)

    def slot(self, vehicle: Vehicle, simulated: bool = False) -> Slot | None:
        """None for a vehicle with neither a name nor a hardware id: many share a system id."""
        hardware_id = vehicle.identity if vehicle.has_hardware_id else ""
        if not (stem := self.name or hardware_id):
            return None
        folder = self.folder / "simulated" if simulated or vehicle.is_simulated else self.folder
        have = vehicle.firmware.parameters
        curve = {
            name: have[name]
            for name in vehicle.firmware.curve_parameters
            if math.isfinite(have.get(name, math.nan))
        }
        return Slot(folder / f"{stem}.npz", hardware_id or vehicle.firmware.name, curve)
