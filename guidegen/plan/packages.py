"""Packages and their versions: pins, locks, and the order of releases."""

import re
import shlex
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from guidegen.errors import BadInput
from guidegen.plan.model import Candidate

if TYPE_CHECKING:
    from packaging.version import Version

ANY = "*"
LOCK_NAME = "constraints.txt"
_FROM_VENV = ("pip",)


def parse_version(text: str) -> "Version | None":
    from packaging.version import Version

    try:
        return Version(text)
    except ValueError:  # also for a number of more digits than Python converts
        return None


def package_name(requirement: str) -> str:
    """`My_Tool[extra]` is the package `my-tool`."""
    # packaging.utils has this, but importing it would slow every start.
    return re.sub(r"[-_.]+", "-", requirement.partition("[")[0].strip()).lower()


def parse_pins(arguments: Iterable[str]) -> dict[str, str]:
    """Read `PKG==V` arguments."""
    pins = {}
    for argument in arguments:
        match = re.fullmatch(r"\s*([A-Za-z0-9][\w.-]*(?:\[[\w, -]*\])?)\s*==\s*(\d[\w.!+-]*)\s*", argument)
        if not match:
            raise BadInput(f"--pin {argument}: write it as PACKAGE==VERSION")
        pins[package_name(match[1])] = match[2]
    return pins


def overridden(written: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, str]:
    """The written pins, in their order and with their extras, then the packages that are new."""
    pins = {name: overrides.get(package_name(name), version) for name, version in written.items()}
    present = set(map(package_name, written))
    return pins | {name: overrides[name] for name in sorted(overrides) if name not in present}


def pip_arguments(pins: Mapping[str, str]) -> list[str]:
    return [shlex.quote(name if version == ANY else f"{name}=={version}") for name, version in pins.items()]


def lock_text(versions: Mapping[str, str]) -> str:
    """A local suffix such as `+cpu` is left out, so that every build of that version fits."""
    held = sorted(item for item in versions.items() if item[0] not in _FROM_VENV)
    return "".join(f"{name}=={version.partition('+')[0]}\n" for name, version in held)


def locked_versions(text: str) -> dict[str, str]:
    return {package_name(m[1]): m[2] for m in re.finditer(r"(?m)^([\w.-]+) *== *([^\s;#]+)", text)}


def locked(text: str, candidate: Candidate) -> str:
    """The lock as a candidate has it: a pin replaces its package's line, and a wheel removes it."""
    if not candidate.pins and not candidate.offered:
        return text
    lines = []
    for line in text.splitlines(keepends=True):
        name = next(iter(locked_versions(line)), "")
        if name in candidate.pins:
            lines.append(f"{name}=={candidate.pins[name]}\n")
        elif name not in candidate.offered:
            lines.append(line)
    return "".join(lines)
