"""What keeps this host's GPUs from being used. A host without one is sound: it has its processor."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from guidegen.doctor.libraries import Trial, try_library, why_not_loaded
from guidegen.doctor.stack import Driver
from guidegen.findings.model import Finding
from guidegen.host.imitation import is_a_mock
from guidegen.host.model import Host
from guidegen.host.probe import read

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


def _library_findings(driver: Driver, trial: Trial, environment: Mapping[str, str]) -> Iterator[Finding]:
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
