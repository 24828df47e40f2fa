"""What keeps this host's GPUs from being used. A host without one is sound: it has its processor."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from guidegen.doctor.stack import Driver
from guidegen.findings.model import Finding
from guidegen.host.model import Host
from guidegen.host.probe import read

_GPU_CLASSES = ("0x03", "0x12")  # PCI's display controllers and processing accelerators


def driver_findings(
    host: Host, drivers: Mapping[str, Driver], can_load: Callable[[str], bool], root: Path = Path("/")
) -> Iterator[Finding]:
    """`root` is the folder that holds `sys`."""
    # Beside a usable GPU, the probe's problems are remarks, such as that a job was given only some.
    for problem in () if host.gpus else host.problems:
        if "Permission denied" in problem:
            advice = "Join the device's group, as in `sudo usermod -aG render,video $USER`, and log in again."
            yield Finding(kind="device-permission", message=problem, advice=advice)
        elif "driver" in problem:
            advice = "Install the driver's libraries, of the same version as its kernel module."
            yield Finding(kind="missing-driver", message=problem, advice=advice)
        else:
            advice = (
                "Ask the scheduler or the container for a GPU, and check the `*_VISIBLE_DEVICES` variables."
            )
            yield Finding(kind="gpu-unavailable", message=problem, advice=advice)
    for vendor, driver in drivers.items():
        if any(gpu.vendor == vendor for gpu in host.gpus):
            if (
                driver.library
                and not os.environ.get(driver.library_variable)
                and not can_load(driver.library)
            ):
                message = f"there is a GPU, but {driver.library} can't be loaded"
                yield Finding(kind="missing-driver", message=message, advice=driver.advice.strip())
        elif slots := _without_driver(root, driver.pci_vendor):
            message = f"no kernel driver has taken the {vendor.upper()} GPU at {', '.join(slots)}"
            yield Finding(kind="missing-driver", message=message, advice=driver.advice.strip())


def _without_driver(root: Path, pci_vendor: str) -> list[str]:
    return [
        device.name
        for device in sorted((root / "sys/bus/pci/devices").glob("*"))
        if read(device / "vendor") == pci_vendor and read(device / "class").startswith(_GPU_CLASSES)
        if not (device / "driver").is_symlink()
    ]
