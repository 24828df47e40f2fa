"""A release's lock: a pip constraints file with the version of every package."""

import re
from collections.abc import Mapping

from guidegen.plan.model import Candidate
from guidegen.plan.pins import package_name

LOCK_NAME = "constraints.txt"
_FROM_VENV = ("pip",)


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
