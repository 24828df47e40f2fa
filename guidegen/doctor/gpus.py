"""What keeps this host's GPUs from being used, and how to mend it: their driver, or their runtime library.

The library is opened as the stack would open it. A host without a GPU is sound: it has its processor.
"""

import glob
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template

from guidegen.doctor.stack import Driver
from guidegen.findings.model import Finding
from guidegen.host.imitation import is_a_mock
from guidegen.host.model import Host
from guidegen.host.probe import read

_SECONDS = 60
# In a process of its own: the loader reads its variables once, and a broken driver may crash or hang.
# A runtime has loaded the C++ library by then, so a newer one that lies beside the vendor's is not taken.
_TRY = """
import contextlib, ctypes, json, sys
name, start, count = sys.argv[1:]
with contextlib.suppress(OSError):
    ctypes.CDLL("libstdc++.so.6")
try:
    library = ctypes.CDLL(name)
    devices = ctypes.c_int()
    status = (start and library[start](0)) or (count and library[count](ctypes.byref(devices))) or 0
except (OSError, AttributeError) as error:
    print(json.dumps({"error": str(error)}))
else:
    stem = name.rpartition("/")[2].partition(".so")[0] + ".so"
    paths = [line.split(None, 5)[-1].strip() for line in open("/proc/self/maps") if stem in line]
    found = {"path": (paths + [name])[0], "status": status, "devices": devices.value if count else None}
    print(json.dumps(found))
"""
_NOT_FOUND = re.compile(r"(.+?): cannot open shared object file: (?:No such file|Not a directory)")
_TOO_OLD = re.compile(r"(.+?): version `.+?' not found \(required by (.+)\)")
_GPU_CLASSES = ("0x03", "0x12")  # PCI's display controllers and processing accelerators
_USE_THE_REAL_ONE = "Take it out of this shell's variables: only the vendor's own library may run a plan."
# By words of the probe's problem; the first that fits.
_REMEDIES = {
    "Permission denied": (
        "device-permission",
        "Join the device's group, as in `sudo usermod -aG render,video $USER`, and log in again.",
    ),
    "driver": ("missing-driver", "Install the driver's libraries, of the same version as its kernel module."),
    "imitate": ("gpu-unavailable", _USE_THE_REAL_ONE),
    "a mock of": ("gpu-unavailable", _USE_THE_REAL_ONE),
    "": (
        "gpu-unavailable",
        "Ask the scheduler or the container for a GPU, and check the `*_VISIBLE_DEVICES` variables.",
    ),
}


@dataclass(frozen=True)
class LibraryTrial:
    """What came of opening a library, and asking it for its GPUs."""

    path: str = ""
    """The file that was loaded, if one was."""
    error: str = ""
    status: int = 0
    """The library's own error number."""
    devices: int | None = None


def driver_findings(
    host: Host,
    drivers: Mapping[str, Driver],
    python: Path = Path(sys.executable),
    environment: Mapping[str, str] = os.environ,
    root: Path = Path("/"),
) -> Iterator[Finding]:
    """`python` opens the libraries, with that `environment`. `root` is the folder that holds `sys`."""
    # Beside a usable GPU, the probe's problems are remarks, such as that a job was given only some.
    for problem in () if host.gpus else host.problems:
        kind, advice = next(remedy for words, remedy in _REMEDIES.items() if words in problem)
        yield Finding(kind=kind, message=problem, advice=advice)
    for vendor, driver in drivers.items():
        if any(gpu.vendor == vendor for gpu in host.gpus):
            if driver.library:
                yield from _library_findings(driver, try_library(driver, python, environment), environment)
        elif slots := _without_driver(root, driver.pci_vendor):
            message = f"no kernel driver has taken the {vendor.upper()} GPU at {', '.join(slots)}"
            yield Finding(kind="missing-driver", message=message, advice=driver.advice.strip())


def _library_findings(
    driver: Driver, trial: LibraryTrial, environment: Mapping[str, str]
) -> Iterator[Finding]:
    if not trial.path:
        yield why_not_loaded(driver, trial, environment)
    elif is_a_mock(Path(trial.path)):
        message = f"{trial.path} is a mock of a GPU"
        yield Finding(kind="gpu-unavailable", message=message, advice=_USE_THE_REAL_ONE)
    elif trial.status or trial.devices == 0:
        message = f"the kernel has a GPU, but {trial.path} finds none (its error {trial.status})"
        yield Finding(
            kind="missing-driver", message=message, advice=(driver.mismatch or driver.advice).strip()
        )


def _without_driver(root: Path, pci_vendor: str) -> list[str]:
    return [
        device.name
        for device in sorted((root / "sys/bus/pci/devices").glob("*"))
        if read(device / "vendor") == pci_vendor and read(device / "class").startswith(_GPU_CLASSES)
        if not (device / "driver").is_symlink()
    ]


def try_library(driver: Driver, python: Path, environment: Mapping[str, str]) -> LibraryTrial:
    """The first of its places that loads, or else the most telling failure."""
    failures = []
    for name in _names(driver, environment):
        trial = _try(name, driver, python, environment)
        if trial.path:
            return trial
        failures.append(trial)
    return min(failures, key=lambda trial: _is_absent(driver, trial))


def _names(driver: Driver, environment: Mapping[str, str]) -> list[str]:
    listed = environment.get(driver.library_variable)
    if listed is None:
        return [driver.library]
    return [
        entry.removeprefix("file:") if entry.startswith("file:") else f"{entry}/{driver.library}"
        for entry in listed.split(";")
    ]


def _try(name: str, driver: Driver, python: Path, environment: Mapping[str, str]) -> LibraryTrial:
    command = [str(python), "-I", "-c", _TRY, name, driver.start_function, driver.count_function]
    try:
        ran = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        return LibraryTrial(error=f"it did not answer within {_SECONDS} s")
    for line in ran.stdout.splitlines():  # the library may print too
        if line.startswith((b'{"path"', b'{"error"')):
            return LibraryTrial(**json.loads(line))
    said = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
    return LibraryTrial(error=f"it ended the program with status {ran.returncode}. {said}".strip())


def _is_absent(driver: Driver, trial: LibraryTrial) -> bool:
    """As opposed to being there, and lacking something itself."""
    missing = _NOT_FOUND.match(trial.error)
    return missing is not None and ("/" in missing[1] or missing[1] == driver.library)


def copies_of(pattern: str, driver: Driver, environment: Mapping[str, str]) -> list[Path]:
    """The libraries of such a name in the folders where the loader looks, and where it might have."""
    folders = [glob.escape(folder) for folder in environment.get("LD_LIBRARY_PATH", "").split(":") if folder]
    variables = {name: glob.escape(value) for name, value in environment.items() if value}
    folders += [Template(folder).safe_substitute(variables) for folder in driver.library_folders]
    found = (path for folder in folders for path in sorted(glob.glob(f"{folder}/{pattern}")))  # noqa: PTH207
    return [Path(path) for path in found if Path(path).is_file()]


def why_not_loaded(driver: Driver, trial: LibraryTrial, environment: Mapping[str, str]) -> Finding:
    if _is_absent(driver, trial):
        message, advice = _for_absent(driver, environment)
    elif missing := _NOT_FOUND.match(trial.error):
        message = f"{driver.library} is there, but needs {missing[1]}, which the loader can't find"
        copies = copies_of(glob.escape(missing[1]), driver, environment)
        advice = _add_folder(copies[0]) if copies else f"Install the package that has {missing[1]}."
    elif old := _TOO_OLD.match(trial.error):
        message = f"{driver.library} is there, but needs a newer library than {old[1]}"
        beside = Path(old[2]).with_name(Path(old[1]).name)
        is_other = beside.exists() and not beside.samefile(old[1])
        advice = _add_folder(beside) if is_other else f"Update that, or use another build of {old[2]}."
    else:
        message, advice = f"{driver.library} is there, but can't be used: {trial.error}", driver.advice
    return Finding(kind="missing-driver", message=message, advice=advice.strip())


def _for_absent(driver: Driver, environment: Mapping[str, str]) -> tuple[str, str]:
    name, variable = driver.library, driver.library_variable
    if variable in environment:
        message, value = f"{variable} is set, and leads to no {name}", environment[variable]
        if os.path.isfile(value):  # noqa: PTH113 (Path's raises for a name that is too long)
            return message, f"A file needs a prefix. Run `export {variable}=file:{shlex.quote(value)}`."
        return message, f"Run `unset {variable}`, or set it to that file's folder."
    if plain := copies_of(name, driver, environment):
        return f"{plain[0]} is not on the loader's path", _add_folder(plain[0])
    versioned = copies_of(f"{name}.*", driver, environment)
    if not versioned:
        return f"{name} can't be found", driver.advice
    message = f"there is {versioned[0]}, but the runtime opens only the name {name}"
    path = shlex.quote(str(versioned[0].resolve()))  # it may look for its dependencies beside itself
    if variable:
        return message, f"Run `export {variable}=file:{path}`."
    link = f"mkdir -p ~/gpu-lib && ln -s {path} ~/gpu-lib/{name}"
    return message, f"Run `{link}`, and `export LD_LIBRARY_PATH=~/gpu-lib{_REST_OF_THE_PATH}`."


_REST_OF_THE_PATH = "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"


def _add_folder(library: Path) -> str:
    return f"Run `export LD_LIBRARY_PATH={shlex.quote(str(library.parent))}{_REST_OF_THE_PATH}`."
