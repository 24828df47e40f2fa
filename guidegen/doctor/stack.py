"""The packages that belong together, by the shared data, and the release to hold them against."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import AfterValidator, Field

from guidegen.errors import BadInput, near_miss
from guidegen.plan.packages import parse_version
from guidegen.project import shipped_recipes, yaml_file
from guidegen.recipe.document import load_document
from guidegen.recipe.fields import Format, Many, Name, Scalar, Strict
from guidegen.recipe.schema import SharedOption


def _checked_range(text: str) -> str:
    SpecifierSet(text)
    return text


Package = Annotated[Name, AfterValidator(canonicalize_name)]
Range = Annotated[Scalar, AfterValidator(_checked_range)]


def within(version: Version, versions: str) -> bool:
    """Whether a version is in a range. A nightly or a local build counts as the release that it names."""
    return SpecifierSet(versions).contains(version.base_version)


class ReleasePackage(Strict):
    """A package whose first two version numbers are the release's."""

    leads: bool = False
    """It is one of those from which the release is inferred."""
    loose: bool = False
    """Its version alone is never a finding. It is named and mended when another member is out of step."""
    releases: Range = ""
    """The releases that have it."""
    replaces: Many[Package] = ()
    """Its former names."""


class Undeclared(Strict):
    """A package that is imported, though nothing makes pip install it."""

    package: Package
    """Its name."""
    needed_by: Many[Package] = Field(min_length=1)
    """It is missed only beside one of these."""
    releases: Range = ""
    """The releases that need it."""


class Broken(Strict):
    """Versions of a package, or of `python`, that are known not to work."""

    package: Package
    """Its name."""
    versions: Range
    """The versions that fail."""
    beside: Many[Package] = ()
    """They fail only beside one of these; by default, beside any member."""
    releases: Range = ""
    """The releases with which they fail."""
    python: Range = ""
    """The Pythons on which they fail, if not on all."""
    reason: Scalar
    """What happens."""
    instead: Scalar
    """What works: a range for pip, used where the release has no pin, or a version of Python."""


class Driver(Strict):
    """What one vendor's GPUs need."""

    pci_vendor: Scalar
    """The vendor's number as the kernel writes it, such as `0x1002`."""
    library: Scalar = ""
    """A shared library that the runtime loads."""
    library_variable: Scalar = ""
    """A variable that names other places for it, with `;` between them: folders, or `file:` and a path."""
    library_folders: Many[Scalar] = ()
    """Where it may lie though the loader does not find it. They may have `*` and `$VARIABLE`."""
    start_function: Scalar = ""
    """The library's function that starts it, given 0."""
    count_function: Scalar = ""
    """Its function that counts the GPUs into an int."""
    advice: Scalar
    """How to get the driver."""
    unseen: Scalar = ""
    """The advice where the library is installed, and the kernel shows no GPU."""
    mismatch: Scalar = ""
    """The advice where the kernel shows a GPU, and the library finds none."""


class DoctorFile(Strict):
    """`recipes/shared/doctor.yaml`."""

    format: Format
    """The version of this file format: 1."""
    members: dict[Package, ReleasePackage] = Field(min_length=1)
    """The packages that are released together. Of two leaders that disagree, the earlier is believed."""
    nightly_days: int = Field(default=14, ge=0)
    """Nightlies that were built within so many days belong together, whatever release they lead up to."""
    nightly_flags: Many[Scalar] = ()
    """The arguments with which pip finds nightlies."""
    undeclared: tuple[Undeclared, ...] = ()
    """What pip does not know to install."""
    broken: tuple[Broken, ...] = ()
    """What is known not to work."""
    drivers: dict[Name, Driver] = Field(default_factory=dict)
    """By vendor: `amd` or `nvidia`."""
    python: Range = ""
    """The versions of `python3` with which `guidegen gpu` goes on."""
    programs: Many[Scalar] = ()
    """The programs without which it does not."""
    report: Many[Package] = ()
    """Further packages that a bug report should name."""


@dataclass(frozen=True)
class Pin:
    """A package as a release installs it."""

    requirement: str
    """Its name, with any extras."""
    version: str


@dataclass(frozen=True)
class Stack:
    facts: DoctorFile
    releases: dict[str, dict[str, Pin]]
    """Each release's pins, by normalised name."""

    @property
    def own(self) -> set[str]:
        """The members, under all their names."""
        return {name for new, member in self.facts.members.items() for name in (new, *member.replaces)}

    @property
    def watched(self) -> set[str]:
        """Every package that the project has something to say of."""
        facts = self.facts
        return {*self.own, *facts.report, *(entry.package for entry in facts.undeclared + facts.broken)}


def load_stack(shared: Path) -> Stack | None:
    """None if the project has no `doctor.yaml`."""
    if not (path := yaml_file(shared / "doctor")):
        return None
    releases_path = yaml_file(shared / "releases")
    values = load_document(releases_path, SharedOption)[0].values if releases_path else {}
    releases: dict[str, dict[str, Pin]] = {
        release: {canonicalize_name(n.partition("[")[0]): Pin(n, v) for n, v in value.pins.items()}
        for release, value in values.items()
    }
    return Stack(load_document(path, DoctorFile)[0], releases)


def stack_for(shared: Path) -> Stack:
    """A project's stack, or the shipped one if it describes none."""
    stack = load_stack(shared) or load_stack(shipped_recipes() / "shared")
    if not stack:
        raise BadInput(f"{shared / 'doctor.yaml'}: no such file, and guidegen's own is missing")
    return stack


def series(version: Version) -> tuple[int, int]:
    """What the packages of one release have in common."""
    return version.major, version.minor


@dataclass(frozen=True)
class StackRelease:
    name: str
    version: Version
    pins: Mapping[str, Pin]
    """Empty for a release that the project does not list."""
    origin: str = ""
    """How it was chosen, if nobody named it."""

    def __str__(self) -> str:
        return f"{self.name} ({self.origin})" if self.origin else self.name

    def has(self, releases: str) -> bool:
        return within(self.version, releases)

    def requirement(self, package: str, otherwise: str | None = None) -> str:
        """What to ask pip for: the pin, `otherwise` if that is given, or else any version of this series."""
        pin = self.pins.get(package)
        if pin and pin.version != "*":
            return f"{pin.requirement}=={pin.version}"
        # Naming a pre-release is what lets pip take one.
        operator, rest = ("~=", ".0rc0") if self.version.is_prerelease else ("==", ".*")
        wanted = f"{operator}{self.version.major}.{self.version.minor}{rest}"
        return (pin.requirement if pin else package) + (wanted if otherwise is None else otherwise)


def choose_release(versions: Mapping[str, str], stack: Stack, name: str | None) -> StackRelease:
    """The named release, or the one that most of the leading packages are of, or else the default."""
    if name is not None and (version := parse_version(name)):
        return _release(version, stack, "")
    if name is not None and name not in stack.releases:
        hint = near_miss(name, stack.releases) or f"; give a version or one of: {', '.join(stack.releases)}"
        raise BadInput(f"'{name}' is no release{hint}")
    # A name that is no version, such as `nightly`, leaves the version to be inferred.
    members = stack.facts.members
    strict = (package for package, member in members.items() if not member.loose)
    found = {package: v for package in strict if (v := parse_version(versions.get(package, "")))}
    voters = {package: v for package, v in found.items() if members[package].leads} or found
    if not voters:
        default = next(filter(None, map(parse_version, stack.releases)), None)
        if not default:
            raise BadInput("no installed package shows the release; name it with --release")
        return _release(default, stack, "the default")

    def support(package: str) -> tuple[int, bool]:
        ours = voters[package]
        alike = [(series(v), v.is_prerelease) == (series(ours), ours.is_prerelease) for v in voters.values()]
        return sum(alike), not ours.is_prerelease

    package = max(voters, key=support)
    release = _release(Version(voters[package].public), stack, f"inferred from {package}")
    return replace(release, pins=stack.releases[name]) if name and release.version.is_prerelease else release


def _release(version: Version, stack: Stack, origin: str) -> StackRelease:
    listed = next((name for name in stack.releases if parse_version(name) == version), "")
    return StackRelease(listed or str(version), version, stack.releases.get(listed, {}), origin)
