"""Opens the cockpit's port, and keeps its server running in a process of its own."""

import socket
import threading
from contextlib import suppress
from multiprocessing import Pipe
from subprocess import Popen
from typing import Self

from autopilot.cockpit.certificate import fingerprint, tls_context
from autopilot.cockpit.options import PAGE, Options
from autopilot.cockpit.pairing import load_secrets
from autopilot.drivers.cockpit_line import open_line
from autopilot.drivers.processes import start
from autopilot.errors import BadInput

RESTART_S = 0.5
ANY_ADDRESS = ("0.0.0.0", "::")


class Cockpit:
    """Give `line` to the flight. The port stays open while a server that has crashed is started again."""

    def __init__(self, options: Options, new_code: bool = False) -> None:
        if not (PAGE / "three").is_dir():
            raise BadInput("this copy was built without three.js: install npm, and then this package again")
        try:
            self.code = load_secrets(options.folder, new_code).code
            if options.on_network:
                tls_context(options.folder)
        except OSError as error:
            raise BadInput(f"cannot keep the pairing code in {options.folder}: {error.strerror}") from error
        family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
        try:
            self._listener = socket.create_server((options.host, options.port), family=family)
        except (OSError, UnicodeError, TypeError) as error:
            reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise BadInput(
                f"cannot listen on {options.listen}: {reason}; --listen gives another address"
            ) from error
        self._options = options
        self.line, self._server_end = open_line()
        self._closing = threading.Event()
        self.process = self._start()
        self._minder = threading.Thread(target=self._mind, daemon=True)
        self._minder.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        while self._minder.is_alive():
            self.process.kill()
            self._minder.join(0.1)
        for end in (self._listener, self.line, self._server_end):
            end.close()

    @property
    def url(self) -> str:
        options, port = self._options, self._listener.getsockname()[1]
        host = f"{socket.gethostname()}.local" if options.host in ANY_ADDRESS else options.host
        return f"{'https' if options.on_network else 'http'}://{f'[{host}]' if ':' in host else host}:{port}/"

    def directions(self) -> list[str]:
        options = self._options
        others = " or by any address of this computer" if options.host in ANY_ADDRESS else ""
        lines = [f"Open {self.url}{others}"]
        if not options.read_only or (options.on_network and options.camera):
            lines.append(f"Pairing code: {self.code[:4]} {self.code[4:]}")
        if options.on_network:
            lines.append(
                f"The browser will ask about a certificate with SHA-256 {fingerprint(options.folder)}"
            )
        return lines

    def _start(self) -> Popen[bytes]:
        ours, theirs = Pipe()
        process = start("autopilot.cockpit.server", theirs, self._listener.dup(), self._server_end.dup())
        with ours, suppress(OSError):
            ours.send(self._options)
        return process

    def _mind(self) -> None:
        while self.process.wait() != 0 and not self._closing.wait(RESTART_S):
            self.process = self._start()
