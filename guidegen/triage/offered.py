"""The versions of a package that pip offers to a plan."""

import contextlib
import importlib.util
import re
import shlex
import string
import subprocess
import sys
from collections.abc import Iterator, Mapping

from packaging.version import Version

from guidegen.errors import BadInput
from guidegen.plan.bash import nodes, words
from guidegen.plan.model import Plan
from guidegen.plan.version import parse_version
from guidegen.run.wheels import pip_settings

_SWITCHES = ("--no-index", "--pre")
_PLACES = ("-f", "--find-links", "-i", "--index-url", "--extra-index-url")


def _source_flags(plan: Plan, environment: Mapping[str, str]) -> Iterator[str]:
    """Those with which the plan's own `pip install` says where to look."""
    calls = (
        words(node)
        for step in plan.steps
        if "pip" in step.commands
        for node in nodes(step.commands, "command")
    )
    for call in (call for call in calls if "install" in call):
        with contextlib.suppress(ValueError):  # quoting that only bash can undo
            arguments = shlex.split(string.Template(" ".join(call)).safe_substitute(environment))
            for before, word in zip(["", *arguments], arguments, strict=False):
                if word in _SWITCHES or word.partition("=")[0] in _PLACES or before in _PLACES:
                    yield word


def _listed(package: str, flags: list[str], environment: Mapping[str, str]) -> list[str]:
    # An environment made by uv or pipx has no pip of its own.
    python = sys.executable if importlib.util.find_spec("pip") else "python3"
    # `pip index` would pass over the [install] section of pip's configuration.
    settings = {
        f"PIP_{key.upper().replace('-', '_')}": value for key, value in pip_settings(environment).items()
    }
    asked = subprocess.run(
        [python, "-m", "pip", "index", "versions", *flags, "--", package],
        env={**environment, **settings, "PIP_QUIET": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if not (listed := re.search(r"(?m)^Available versions: (.+)", asked.stdout)):
        said = asked.stderr.strip().rpartition("\n")[2]
        raise BadInput(f"--package: pip offers no version of '{package}': {said}")
    return listed[1].split(", ")


def versions_between(
    package: str, good: str, bad: str, plan: Plan, environment: Mapping[str, str]
) -> list[str]:
    """From `good` to `bad`, which may be the older one. Pre-releases count if an end is one."""
    ends = Version(good), Version(bad)
    flags = [
        *_source_flags(plan, environment),
        *(["--pre"] if any(end.is_prerelease for end in ends) else []),
    ]
    listed = filter(None, map(parse_version, _listed(package, flags, environment)))
    # pip takes `2.0+cpu` for the pin `2.0`.
    offered = sorted({v if any(end.local for end in ends) else Version(v.public) for v in listed})
    for flag, end in zip(("--good", "--bad"), ends, strict=True):
        if end not in offered:
            nearest = sorted(
                sorted(offered, key=lambda v: abs(offered.index(v) - sum(o < end for o in offered)))[:12]
            )
            raise BadInput(
                f"{flag}: pip does not offer {package} {end}; it has {', '.join(map(str, nearest))}"
            )
    between = [str(version) for version in offered if min(ends) <= version <= max(ends)]
    return between if ends[0] < ends[1] else between[::-1]
