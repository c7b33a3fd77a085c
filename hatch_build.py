"""Puts three.js, as pinned in package-lock.json, beside the cockpit's page, for a package to carry."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FILES = ("build/three.core.js", "build/three.module.js", "LICENSE", "package.json")


class ThreeHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        target = root / "autopilot" / "cockpit" / "page" / "three"
        wanted = json.loads((root / "package.json").read_text())["dependencies"]["three"]
        stamp = target / "package.json"
        if stamp.exists() and json.loads(stamp.read_text())["version"] == wanted:
            return
        if not (npm := shutil.which("npm")):
            self.app.display_warning("npm is not installed, so this build has everything but the cockpit")
            return
        with tempfile.TemporaryDirectory() as scratch:
            for name in ("package.json", "package-lock.json"):
                shutil.copy(root / name, scratch)
            subprocess.run(
                [npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit"], cwd=scratch, check=True
            )
            target.mkdir(exist_ok=True)
            for name in FILES:
                shutil.copy(Path(scratch, "node_modules", "three", name), target)
