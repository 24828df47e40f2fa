"""Signs that a GPU is imitated. What ran on an emulator or a mock must never be recorded as real hardware.

This guards against an environment that was left as it was after a trial. It can't stop a forger.
"""

import mmap
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

MOCK_VARIABLE = "GUIDEGEN_MOCK"
LOADER_VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH", MOCK_VARIABLE)

_MOCK = MOCK_VARIABLE.encode()
# To stand between a program and the kernel's driver, a library must know the driver's files.
_DRIVER_FILES = (b"/kfd", b"/dev/dri/renderD", b"/dev/nvidia")
_SYSTEM_LIBRARIES = ("usr/local/lib", "usr/lib", "usr/lib64", "usr/lib/*-linux-gnu")
_LARGEST_MOCK = 1 << 20  # so that a vendor's gigabytes of libraries are not read


def imitation_in(environment: Mapping[str, str], root: Path = Path("/")) -> str:
    """Why a program with these variables might not be using a real GPU, or nothing."""
    folders = [Path(folder) for folder in environment.get("LD_LIBRARY_PATH", "").split(":") if folder]
    for library in _preloaded(environment, folders, root):
        if _holds(library, (_MOCK, *_DRIVER_FILES)):
            return f"{library.name} is preloaded, and may imitate a GPU"
    for folder in folders:
        for library in folder.glob("*.so*"):
            if is_a_mock(library):
                return f"the {library.name} on LD_LIBRARY_PATH is a mock of a GPU"
    if environment.get(MOCK_VARIABLE):  # however a mock is loaded, it has devices only with this
        return f"{MOCK_VARIABLE} is set, as it is for a mock of a GPU"
    return ""


def is_a_mock(library: Path) -> bool:
    return _holds(library, [_MOCK], _LARGEST_MOCK)


def _preloaded(environment: Mapping[str, str], folders: list[Path], root: Path) -> Iterator[Path]:
    names = environment.get("LD_PRELOAD", "")
    for_all = root / "etc/ld.so.preload"
    if os.access(for_all, os.R_OK):
        names += " " + for_all.read_text(encoding="utf-8", errors="replace")
    for name in re.findall(r"[^\s:]+", names):
        if "/" in name:
            yield Path(name)
            continue
        yield from (folder / name for folder in folders)
        for pattern in _SYSTEM_LIBRARIES:
            yield from (folder / name for folder in root.glob(pattern))


def _holds(library: Path, texts: Iterable[bytes], largest: float = float("inf")) -> bool:
    try:
        if not library.is_file() or library.stat().st_size > largest:
            return False
        with library.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return any(data.find(text) >= 0 for text in texts)
    except (OSError, ValueError):  # unreadable or empty, and so the loader can't use it either
        return False


def is_the_kernels(file: Path) -> bool:
    """Whether a program with nothing preloaded reads the same there. It catches what names no driver."""
    if not os.environ.get("LD_PRELOAD"):
        return True
    plain = subprocess.run(["cat", file], env={"PATH": os.defpath}, capture_output=True, check=False)
    return plain.stdout == file.read_bytes()
