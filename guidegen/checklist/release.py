"""The release, or the candidate, that a checklist is about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from guidegen.errors import BadInput, near_miss
from guidegen.plan.model import Candidate, Plan
from guidegen.plan.packages import parse_version

OPTION = "release"


@dataclass(frozen=True)
class Release:
    name: str
    plans: tuple[Plan, ...]
    candidate: Candidate = field(default_factory=Candidate)
    wheels: Path | None = None
    """The candidate's folder, as it was named."""
    offered: Mapping[str, frozenset[Version]] = field(default_factory=dict)
    """The versions in that folder, by package."""

    @property
    def overridden(self) -> bool:
        return self.candidate != Candidate()

    @property
    def is_candidate(self) -> bool:
        version = parse_version(self.name)
        return self.overridden or bool(version and version.is_prerelease)

    @property
    def arguments(self) -> list[str]:
        """What names the candidate on the command line."""
        pins = [word for pin in self.candidate.pins.items() for word in ("--pin", "==".join(pin))]
        return [*pins, *(["--wheels", str(self.wheels)] if self.wheels else [])]


def release_names(plans: Sequence[Plan]) -> list[str]:
    return list(dict.fromkeys(plan.selection[OPTION] for plan in plans if OPTION in plan.selection))


def require_known(name: str, plans: Sequence[Plan], flag: str) -> None:
    if name not in (known := release_names(plans)):
        hint = near_miss(name, known)
        raise BadInput(f"{flag}: there is no release '{name}'; there are: {', '.join(known) or 'none'}{hint}")


def release_of(plans: Sequence[Plan], name: str | None, wheels: Path | None = None) -> Release:
    """The plans of one release. A recipe with no `release` option belongs to every release."""
    known = release_names(plans)
    name = name or (known[0] if known else "current")
    if known:
        require_known(name, plans, "--release")
    own = tuple(plan for plan in plans if plan.selection.get(OPTION, name) == name)
    return Release(name, own, own[0].candidate, wheels, _offered(wheels) if wheels else {})


def earlier_releases(name: str, plans: Sequence[Plan]) -> list[str]:
    """The releases with a lower version, the nearest first."""
    own = parse_version(name)
    versions = {other: version for other in release_names(plans) if (version := parse_version(other))}
    lower = [other for other, version in versions.items() if own and version < own]
    return sorted(lower, key=versions.__getitem__, reverse=True)


def _offered(folder: Path) -> dict[str, frozenset[Version]]:
    offered: dict[str, frozenset[Version]] = {}
    for path in sorted(folder.glob("*.whl")):
        try:
            package, version, *_ = parse_wheel_filename(path.name)
        except InvalidWheelFilename:
            raise BadInput(f"--wheels: {path} is not named like a wheel, so pip would pass it over") from None
        offered[package] = offered.get(package, frozenset()) | {version}
    return offered
