"""Where pip gets its wheels, told without an address or a path; and what it has installed."""

import configparser
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from guidegen.errors import BadInput
from guidegen.evidence.record import WheelSource
from guidegen.plan.model import Candidate, Plan, digest, file_digest
from guidegen.plan.packages import ANY, package_name

_SOURCES = ("index-url", "extra-index-url", "find-links", "constraint")


def candidate_digest(folder: Path) -> str:
    """It changes with any wheel's bytes, so a rebuilt candidate of the same version is another candidate."""
    wheels = {path.name: file_digest(path) for path in folder.glob("*.whl")}
    if not wheels:
        raise BadInput(f"--wheels: there is no .whl file in {folder}")
    return digest(wheels)


def candidate_of(pins: Mapping[str, str], wheels: Path | None) -> Candidate:
    if not wheels:
        return Candidate(pins)
    offered = {package_name(path.name.partition("-")[0]) for path in wheels.glob("*.whl")}
    return Candidate(pins, candidate_digest(wheels), tuple(sorted(offered)))


def _config_files(environment: Mapping[str, str]) -> Iterator[Path]:
    """In pip's order: a later file overrides an earlier one."""
    named = environment.get("PIP_CONFIG_FILE")
    if named == "/dev/null":
        return
    for folder in environment.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":"):
        yield Path(folder, "pip/pip.conf")
    yield Path("/etc/pip.conf")
    if not (named and Path(named).exists()):
        home = environment.get("HOME", "/")
        yield Path(home, ".pip/pip.conf")
        yield Path(environment.get("XDG_CONFIG_HOME") or f"{home}/.config", "pip/pip.conf")
    if named:
        yield Path(named)


def pip_settings(environment: Mapping[str, str]) -> dict[str, str]:
    config = configparser.RawConfigParser(strict=False)
    try:
        config.read(_config_files(environment), encoding="utf-8")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise BadInput(f"pip's configuration can't be read: {error}") from None
    written = [
        item
        for section in ("global", "install")
        if config.has_section(section)
        for item in config.items(section)
    ]
    written += [(name[4:].lower(), value) for name, value in environment.items() if name.startswith("PIP_")]
    home = environment.get("HOME", "~")
    return {
        name.replace("_", "-"): re.sub(r"(?<!\S)~(?=/|$)", lambda _: home, value) for name, value in written
    }


def _local_files(settings: Mapping[str, str]) -> Iterator[Path]:
    """The files that pip's settings name or offer. It looks below an index, but only in a folder of links."""
    for key, place in _local_places(settings):
        yield from filter(Path.is_file, (place, *place.glob("*" if key == "find-links" else "**/*")))


def _local_places(settings: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
    for key in _SOURCES:
        for word in settings.get(key, "").split():
            if (place := Path(unquote(re.sub("^file:(//(localhost)?)?", "", word)))).is_absolute():
                yield key, place


def local_sources(environment: Mapping[str, str]) -> list[str]:
    """Those of pip's settings that name a local folder of packages."""
    places = _local_places(pip_settings(environment))
    return sorted({key for key, place in places if key != "constraint" and place.exists()})


def wheel_source(plan: Plan, environment: Mapping[str, str]) -> WheelSource:
    settings = pip_settings(environment)
    # They only matter to a reuse key and to pins, and a large folder is slow to list.
    files = sorted(_local_files(settings)) if plan.pins or any(step.outputs for step in plan.steps) else []
    stamps = [[str(file), (stat := file.stat()).st_size, stat.st_mtime_ns] for file in files]
    offered = {
        (package_name(name[1]), name[2])
        for file in files
        if (name := re.match(r"([^-]+)-([^-+]+).*\.whl$", file.name))
    }
    without_passwords = {key: re.sub(r"//[^/\s]*@", "//", value) for key, value in settings.items()}
    return WheelSource(
        digest=digest([without_passwords, stamps])[:16],
        local=tuple(name for name, version in plan.pins.items() if (name, version) in offered),
        candidate=plan.candidate.wheels,
    )


def index_addresses(environment: Mapping[str, str]) -> list[str]:
    """The addresses in pip's settings, which a record must not name."""
    try:
        values = pip_settings(environment).values()
    except BadInput:  # a step has broken the file, and that run needs its record
        values = pip_settings({**environment, "PIP_CONFIG_FILE": "/dev/null"}).values()
    return [word for value in values for word in value.split() if "://" in word]


def insist_on(folder: Path, plan: Plan, environment: Mapping[str, str], constraints: Path) -> dict[str, str]:
    """Variables that make pip take a candidate's files: offered one version twice, it takes the index's."""
    from packaging.tags import sys_tags
    from packaging.utils import InvalidWheelFilename, parse_wheel_filename

    usable = set(sys_tags())
    chosen = {}
    try:
        wheels = [(*parse_wheel_filename(path.name), path) for path in sorted(folder.resolve().glob("*.whl"))]
    except InvalidWheelFilename as error:
        raise BadInput(f"--wheels: {error}") from None
    for name, version, _, tags, path in sorted(wheels, key=lambda wheel: wheel[1]):
        if tags & usable and plan.pins.get(name, ANY) in (ANY, str(version), version.public):
            chosen[name] = path.as_uri()
    constraints.write_text("".join(f"{name} @ {address}\n" for name, address in chosen.items()))
    return constrained(environment, constraints)


def constrained(environment: Mapping[str, str], constraints: Path) -> dict[str, str]:
    """The variable that adds this file to pip's constraints."""
    return {
        "PIP_CONSTRAINT": f"{pip_settings(environment).get('constraint', '')} {constraints.as_uri()}".strip()
    }


def installed_versions(folder: Path, active: str | None) -> dict[str, str]:
    """Of the environment that the steps activated or, failing that, of those in the plan's folder."""
    environments = [Path(active)] if active else [c.parent for c in sorted(folder.glob("*/pyvenv.cfg"))]
    found = (
        info.stem.partition("-") for e in environments for info in e.glob("lib/*/site-packages/*.dist-info")
    )
    return dict(sorted((package_name(name), version) for name, _, version in found))
