"""Gather wheels for the far host: the plan's, guidegen's own, and those that guidegen needs to run a plan."""

import base64
import csv
import hashlib
import importlib.util
import io
import shlex
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from packaging import tags
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

import guidegen
from guidegen.bundle.archive import FarHost
from guidegen.errors import BadInput, Fault
from guidegen.plan.model import Part, Step

# Of guidegen's dependencies, those that `bundle run` imports.
RUNNER_PACKAGES = (
    "click",
    "filelock",
    "jinja2",
    "nvidia-ml-py",
    "packaging",
    "psutil",
    "pyahocorasick",
    "pydantic",
    "pyyaml",
    "regex",
    "rich",
    "tree-sitter",
    "tree-sitter-bash",
    "webencodings",
)
_OLD_NAMES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


def runner_requirements(part: Part) -> list[Requirement]:
    """In the versions that are installed here, which are known to work with this guidegen."""
    images = any(step.expect and step.expect.image for step in part.steps)
    names = [*RUNNER_PACKAGES, *(["pillow"] if images else [])]
    return [Requirement(f"{name}=={metadata.version(name)}") for name in names]


def plan_requirements(steps: Sequence[Step]) -> list[Requirement]:
    requirements = []
    for step in steps:
        try:
            requirements += [Requirement(word) for entry in step.wheels for word in shlex.split(entry)]
        except (InvalidRequirement, ValueError) as error:
            raise BadInput(Fault(f"'wheels' lists requirements alone: {error}", step.place)) from None
    return requirements


def write_own_wheel(folder: Path) -> None:
    """From the files that are running, so it is the same for an installed and an editable guidegen."""
    package, info = Path(guidegen.__file__).parent, f"guidegen-{guidegen.__version__}.dist-info"
    sources = (path.relative_to(package) for path in sorted(package.rglob("*.py")))
    files = {
        f"guidegen/{path}": (package / path).read_bytes() for path in sources if path.parts[0] != "shipped"
    }
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: guidegen\nVersion: {guidegen.__version__}\n".encode()
    )
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    listing = io.StringIO()
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        csv.writer(listing).writerow([name, f"sha256={digest}", len(data)])
    files[f"{info}/RECORD"] = f"{listing.getvalue()}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(folder / f"guidegen-{guidegen.__version__}-py3-none-any.whl", "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)


def _platforms(far: FarHost) -> list[str]:
    """pip takes each name as it is, and not those of older systems with it."""
    minors = range(int(far.glibc.partition(".")[2]), 4, -1)
    names = [name for minor in minors for name in (f"manylinux_2_{minor}", _OLD_NAMES.get(minor)) if name]
    return [f"{name}_{far.machine}" for name in (*names, "linux")]


def download(
    requirements: Sequence[Requirement],
    far: FarHost,
    folder: Path,
    environment: Mapping[str, str],
    candidate: Path | None = None,
) -> None:
    """Fill `folder` with all that the requirements need on the far host.

    pip judges markers such as `python_version >= "3.12"` by the Python that runs it, whatever it is told.
    So its choice is checked against the far host's, and what that lacks is asked for by name.
    """
    folder.mkdir()
    asked: set[str] = set()
    while missing := set(_unmet(requirements, far, folder)) - asked:
        asked |= missing
        for wheel in folder.iterdir():
            wheel.unlink()
        _pip_download(sorted(asked), far, folder, environment, candidate)


def _unmet(requirements: Sequence[Requirement], far: FarHost, folder: Path) -> Iterator[str]:
    markers = {
        "python_version": far.python,
        "python_full_version": f"{far.python}.0",
        "platform_machine": far.machine,
    }
    wheels = {(named := parse_wheel_filename(path.name))[0]: (named[1], path) for path in folder.iterdir()}
    waiting = [(requirement, "") for requirement in requirements]
    seen: set[tuple[str, str]] = set()
    while waiting:
        requirement, extra = waiting.pop()
        if requirement.marker and not requirement.marker.evaluate(markers | {"extra": extra}):
            continue
        name = canonicalize_name(requirement.name)
        if name not in wheels or not requirement.specifier.contains(wheels[name][0], prereleases=True):
            bare = Requirement(str(requirement))
            bare.marker = None
            yield str(bare)
        elif extras := {(name, extra) for extra in ("", *requirement.extras)} - seen:
            seen |= extras
            waiting += [(needed, extra) for needed in _requires(wheels[name][1]) for _, extra in extras]


def _requires(wheel: Path) -> list[Requirement]:
    with zipfile.ZipFile(wheel) as archive:
        info = next(path for path in zipfile.Path(archive).iterdir() if path.name.endswith(".dist-info"))
        return [Requirement(line) for line in metadata.PathDistribution(info).requires or ()]


def _pip_download(
    requirements: Sequence[str],
    far: FarHost,
    folder: Path,
    environment: Mapping[str, str],
    candidate: Path | None,
) -> None:
    # An environment made by uv or pipx has no pip of its own.
    python = sys.executable if importlib.util.find_spec("pip") else "python3"
    command = [python, "-m", "pip", "download", "--quiet", "--only-binary=:all:", f"--dest={folder}"]
    command += ["--implementation=cp", f"--python-version={far.python}"]
    command += [f"--platform={name}" for name in _platforms(far)]
    ran = subprocess.run(
        [*command, *requirements], env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if ran.returncode:
        said = "\n".join(ran.stderr.decode(errors="replace").strip().splitlines()[-8:])
        raise BadInput(
            f"pip can't get wheels for Python {far.python}, {far.machine}, glibc {far.glibc}:\n{said}"
        )
    if candidate:
        _prefer(candidate, far, folder)


def _prefer(candidate: Path, far: FarHost, folder: Path) -> None:
    """Given the same version twice, pip takes the index's file. The candidate's must take its place."""
    python, platforms = tuple(map(int, far.python.split("."))), _platforms(far)
    short = f"cp{python[0]}{python[1]}"
    usable = {*tags.cpython_tags(python, [short], platforms), *tags.compatible_tags(python, short, platforms)}
    offered = [(*parse_wheel_filename(path.name), path) for path in sorted(candidate.glob("*.whl"))]
    for taken in list(folder.iterdir()):
        name, version, *_ = parse_wheel_filename(taken.name)
        same = [(path, kinds) for n, v, _, kinds, path in offered if (n, v.public) == (name, version.public)]
        if fitting := [path for path, kinds in same if kinds & usable]:
            taken.unlink()
            (folder / fitting[0].name).symlink_to(fitting[0].resolve())
        elif same:
            raise BadInput(
                f"--wheels: the candidate's {name} has no wheel for Python {far.python} on {far.machine}"
            )
