"""Builds the archive for one board."""

import gzip
import json
import os
import shutil
import tarfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from deploy import runtime
from deploy.boards import BOARDS, Board
from deploy.packages import BuildFailed, fetch, pins_path, run, sha256

SOURCE = Path(__file__).parents[1]
BOARD_FILES = Path(__file__).with_name("board")
PACKAGES = ("autopilot", "deploy", "kernels", "sim")
PROJECT = "autopilot-learner"
MANIFEST = "SHA256SUMS"


def lacking_tools(board: Board) -> list[str]:
    """With the Debian package that has each."""
    tools = {
        "apt-get": "apt",
        "dpkg-deb": "dpkg",
        "python3.11": "python3.11",
        board.processor.emulator: "qemu-user",
    }
    return [f"{tool} (package {package})" for tool, package in tools.items() if not shutil.which(tool)]


def build(name: str, cache: Path, folder: Path, tell: Callable[[str], None]) -> Path:
    """The cache keeps the packages and the compiled kernels, so a second build takes only minutes."""
    board, root = BOARDS[name], cache / name / "tree"
    if lacking := lacking_tools(board):
        raise BuildFailed(f"a bundle is built on Debian 12, and this machine lacks {', '.join(lacking)}")
    if not (SOURCE / "autopilot/cockpit/page/three").is_dir():
        raise BuildFailed("this copy was built without three.js: install npm, and then this package again")
    if not os.access(folder, os.W_OK):
        raise BuildFailed(f"cannot write the archive in {folder}")
    tell("Fetching and unpacking the packages")
    files = fetch(board.processor, cache / name / "downloads")
    for path in (*root.glob("*"), *root.glob("packages/*")):
        if path.name not in ("packages", *PACKAGES):
            runtime.remove(path)
    runtime.lay_out(board.processor, files, root)
    shutil.copyfile(pins_path(board.processor), root / "packages.txt")
    _copy_project(root / "packages")
    copy_board_files(board, root)
    _compile_python(root)
    tell(f"Compiling the kernels under {board.processor.emulator}. The first time takes a quarter of an hour")
    selftest = run(
        root / "bin/autopilot", "selftest", "--json", "--untimed", AUTOPILOT_EMULATOR=board.processor.emulator
    )
    tell(f"The self-test passed, and compiled {json.loads(selftest)['compiled']} kernels")
    return pack(root, folder, f"{PROJECT}-{metadata.version(PROJECT)}-{name}")


def _copy_project(target: Path) -> None:
    """Leaves the compiled kernels of each module that has not changed."""

    def files(base: Path) -> set[Path]:
        paths = (path for package in PACKAGES for path in (base / package).rglob("*"))
        return {
            path.relative_to(base) for path in paths if path.is_file() and "__pycache__" not in path.parts
        }

    wanted = files(SOURCE)
    for name in files(target):
        if name not in wanted or (target / name).read_bytes() != (SOURCE / name).read_bytes():
            for path in (target / name, *(target / name).parent.glob(f"__pycache__/{name.stem}.*")):
                path.unlink()
    for name in wanted - files(target):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(SOURCE / name, target / name)
    (record := target / "autopilot_learner.dist-info").mkdir(exist_ok=True)  # for --version
    (record / "METADATA").write_text(f"Name: {PROJECT}\nVersion: {metadata.version(PROJECT)}\n")


def copy_board_files(board: Board, root: Path) -> None:
    values = board.processor._asdict() | {"url": board.url, "advice": board.advice}
    for source in filter(Path.is_file, BOARD_FILES.rglob("*")):
        text, target = source.read_text(), root / source.relative_to(BOARD_FILES)
        for key, value in values.items():
            text = text.replace(f"@{key}@", str(value))
        target.parent.mkdir(exist_ok=True)
        target.write_text(text)
        target.chmod(0o755 if text.startswith("#!") else 0o644)


def _compile_python(root: Path) -> None:
    """Here, at full speed: bytecode is the same on every processor. By hash, since copying changes times."""
    folders = root / "lib/python3.11", root / "packages"
    run(
        "python3.11",
        "-m",
        "compileall",
        "-q",
        "-j0",
        "--invalidation-mode=unchecked-hash",
        "-s",
        root,
        *folders,
    )


def pack(root: Path, folder: Path, title: str) -> Path:
    def as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
        return member

    paths = sorted(path for path in root.rglob("*") if path.is_file() and path.name != MANIFEST)
    (root / MANIFEST).write_text("".join(f"{sha256(path)}  {path.relative_to(root)}\n" for path in paths))
    title += f"-{sha256(root / MANIFEST)[:8]}"
    archive, draft = folder / f"{title}.tar.gz", folder / f"{title}.partial"
    with (
        gzip.open(draft, "wb", 6) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar,
    ):
        tar.add(root, title, filter=as_root)
    return draft.replace(archive)
