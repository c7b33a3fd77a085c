"""How a cockpit is set up."""

import ipaddress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from autopilot.mission.files import Table
from autopilot.mission.requests import Height

DEFAULT_PORT = 8420
PAGE = Path(__file__).with_name("page")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Options(Table):
    listen: str = f"localhost:{DEFAULT_PORT}"
    camera: str | None = None  # an MJPEG stream
    camera_fov_deg: float = Field(default=90.0, ge=20.0, le=150.0)  # from side to side
    height_m: Height = 5.0  # of the take-off
    read_only: bool = False
    folder: Path  # for the pairing code and the certificate

    @property
    def host(self) -> str:
        return urlsplit(f"//{self.listen}").hostname or ""

    @property
    def port(self) -> int:
        port = urlsplit(f"//{self.listen}").port
        return DEFAULT_PORT if port is None else port

    @property
    def on_network(self) -> bool:
        return not is_loopback(self.host)

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        try:
            is_valid = self.port >= 0 and self.host and not self.host.isdecimal() and "/" not in self.listen
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ValueError(
                f"listen: {self.listen} is not HOST or HOST:PORT, such as 0.0.0.0:{DEFAULT_PORT}"
            )
        return self

    @field_validator("camera")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("expected the http:// address of an MJPEG stream")
        return url
