"""How installed packages disagree with a release, the command that mends it, and a block for a bug report."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from packaging.version import Version

from guidegen import __version__
from guidegen.doctor.environment import PYTHON, Environment
from guidegen.doctor.stack import DoctorFile, Stack, StackRelease, choose_release, load_stack, series, within
from guidegen.evidence.scrub import Scrubber
from guidegen.findings.model import Finding
from guidegen.host.model import Host
from guidegen.plan.packages import parse_version

Versions = Mapping[str, str]


@dataclass(frozen=True)
class Problem:
    kind: str
    packages: tuple[str, ...]
    message: str
    meaning: str
    install: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    """For `pip install`."""
    advice: str = ""
    """For what pip can't mend."""


def problems_of(environment: Environment, release: StackRelease, facts: DoctorFile) -> list[Problem]:
    """The likeliest cause of a failure first."""
    versions = environment.versions
    renames = _renames(versions, release, facts)
    members = {
        name: version
        for name, member in facts.members.items()
        if renames.get(name) not in versions and (release.has(member.releases) or not member.loose)
        if (version := parse_version(versions.get(name, "")))
    }
    problems = [
        *_skew(members, renames, release, facts),
        *_nightly_mix({n: v for n, v in members.items() if not facts.members[n].loose}, renames, release),
        *_other_names(renames, versions, release),
        *(() if environment.is_filtered else _missing(versions, release, facts)),
        *_broken(versions, release, facts),
    ]
    flags = facts.nightly_flags if release.version.is_prerelease else ()
    return [p if facts.members.keys().isdisjoint(p.packages) else replace(p, flags=flags) for p in problems]


def not_installed(release: StackRelease, facts: DoctorFile) -> Problem:
    members = [name for name, member in facts.members.items() if release.has(member.releases)]
    undeclared = [entry.package for entry in facts.undeclared if release.has(entry.releases)]
    names = tuple(release.pins or members + undeclared)
    return Problem(
        "not-installed",
        names,
        "none of the release's packages is installed",
        "If you have installed them, this is another environment: activate yours, or use `--python`.",
        tuple(_working(name, release, facts) for name in names),
    )


def _listed(names: Iterable[str], versions: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {versions[name]}".strip() for name in names)


def _built(version: Version) -> date | None:
    """The day of a nightly, from the number of its pre-release."""
    try:
        return date.fromisoformat(str(version.pre[1] if version.pre else version.dev))
    except ValueError:
        return None


def _skew(
    members: Mapping[str, Version], renames: Mapping[str, str], release: StackRelease, facts: DoctorFile
) -> Iterator[Problem]:
    def fits(version: Version) -> bool:
        # Projects move on to the next number on different days.
        ours, theirs = _built(release.version), _built(version)
        is_near = ours and theirs and abs(ours - theirs).days <= facts.nightly_days
        return bool(is_near) or series(version) == series(release.version)

    odd = tuple(name for name, version in members.items() if not fits(version))
    if not all(facts.members[name].loose for name in odd):
        rest = _listed((name for name in members if name not in odd), members)
        message = f"{_listed(odd, members)} {'is' if len(odd) == 1 else 'are'} not of release {release.name}"
        yield Problem(
            "version-skew",
            odd,
            message + (f", unlike {rest}" if rest else ""),
            "These packages are made and tested together. Mixed, they fail in ways that look like defects of "
            "a model or a compiler. Files that they have already made must be made again.",
            tuple(release.requirement(renames.get(name, name)) for name in odd),
        )


def _nightly_mix(
    members: Mapping[str, Version], renames: Mapping[str, str], release: StackRelease
) -> Iterator[Problem]:
    nightly = tuple(name for name, version in members.items() if version.is_prerelease)
    stable = tuple(name for name in members if name not in nightly)
    if nightly and stable:
        odd = stable if release.version.is_prerelease else nightly
        yield Problem(
            "nightly-mix",
            odd,
            f"nightly {_listed(nightly, members)} beside stable {_listed(stable, members)}",
            "A nightly is built on the way to the release whose number it carries, and may lack what that "
            "release needs. Use stable wheels alone, or nightlies of the same days.",
            tuple(release.requirement(renames.get(name, name)) for name in odd),
        )


def _renames(versions: Versions, release: StackRelease, facts: DoctorFile) -> dict[str, str]:
    """Each installed name that this release does not use, with the one that it does."""
    renames = {}
    for name, member in facts.members.items():
        for former in member.replaces:
            was_member = former in facts.members
            # A project is renamed on some day between two releases, so a nightly may have either name.
            if was_member and release.version.is_prerelease and name not in versions:
                continue
            if release.has(member.releases) and former in versions:
                renames[former] = name
            elif not release.has(member.releases) and name in versions and was_member:
                renames[name] = former
    return renames


def _other_names(renames: Mapping[str, str], versions: Versions, release: StackRelease) -> Iterator[Problem]:
    if not renames:
        return
    pairs = (
        f"{_listed([name], versions)} is installed beside {_listed([right], versions)}"
        if right in versions
        else f"{_listed([name], versions)} is installed, but release {release.name} calls it {right}"
        for name, right in renames.items()
    )
    rights = tuple(dict.fromkeys(renames.values()))
    yield Problem(
        "old-package-name",
        (*renames, *rights),
        "; ".join(pairs),
        "A project is here under a name that this release does not use. pip takes two names for two "
        "packages, so they can overwrite each other's files, and removing one can damage the other.",
        tuple(map(release.requirement, rights)),
        (*renames, *(right for right in rights if right in versions)),
    )


def _working(package: str, release: StackRelease, facts: DoctorFile) -> str:
    """A requirement for a version of any package that works with the release."""
    if package in facts.members:
        return release.requirement(package)
    entries = (b for b in facts.broken if b.package == package and release.has(b.releases) and not b.python)
    return release.requirement(package, next((entry.instead for entry in entries), ""))


def _missing(versions: Versions, release: StackRelease, facts: DoctorFile) -> Iterator[Problem]:
    for entry in facts.undeclared:
        users = [name for name in entry.needed_by if name in versions]
        if users and entry.package not in versions and release.has(entry.releases):
            yield Problem(
                "missing-dependency",
                (entry.package,),
                f"{entry.package} is not installed, and {_listed(users[:1], versions)} imports it",
                "The package does not declare it, so pip did not install it.",
                (_working(entry.package, release, facts),),
            )


def _broken(versions: Versions, release: StackRelease, facts: DoctorFile) -> Iterator[Problem]:
    python = parse_version(versions.get(PYTHON, ""))
    for entry in facts.broken:
        version = parse_version(versions.get(entry.package, ""))
        if not (version and within(version, entry.versions) and release.has(entry.releases)):
            continue
        if versions.keys().isdisjoint(entry.beside or facts.members):
            continue
        if entry.python and not (python and within(python, entry.python)):
            continue
        partner = f"Python {python}" if entry.python else f"release {release.name}"
        message = f"{entry.package} {version} is known not to work with {partner}"
        problem = Problem(f"unsupported-{entry.package}", (entry.package,), message, entry.reason.strip())
        if entry.package == PYTHON:
            yield replace(problem, advice=f"Make a new environment with Python {entry.instead}.")
        elif entry.python:  # the release's pin may be the very version that fails here
            yield replace(problem, install=(entry.package + entry.instead,))
        else:
            yield replace(problem, install=(_working(entry.package, release, facts),))


@dataclass(frozen=True)
class Diagnosis:
    release: StackRelease
    findings: tuple[Finding, ...]
    command: str | None
    """One line that mends all that pip can."""


def diagnose(versions: Mapping[str, str], shared: Path, release: str | None) -> list[Finding]:
    """The findings for versions by normalised name. There are none where the stack is not installed."""
    stack = load_stack(shared)
    if not stack or stack.own.isdisjoint(versions):
        return []
    # A recipe may have a `release` option of its own, whose values mean nothing here.
    is_usable = release is not None and (release in stack.releases or parse_version(release))
    return list(examine(Environment(versions), stack, release if is_usable else None).findings)


def examine(environment: Environment, stack: Stack, release: str | None, pip: str = "pip") -> Diagnosis:
    """Holds an environment against a release, which is inferred if none is named."""
    chosen = choose_release(environment.versions, stack, release)
    if stack.own.isdisjoint(environment.versions):
        problems = [not_installed(chosen, stack.facts)]
    else:
        problems = problems_of(environment, chosen, stack.facts)
    return Diagnosis(chosen, tuple(_finding(problem, pip) for problem in problems), _command(problems, pip))


def _finding(problem: Problem, pip: str) -> Finding:
    advice = problem.advice or f"Run `{_command([problem], pip)}`."
    details = {"packages": ", ".join(problem.packages)}
    return Finding(
        kind=problem.kind, message=problem.message, meaning=problem.meaning, advice=advice, details=details
    )


def _command(problems: Sequence[Problem], pip: str) -> str | None:
    remove = dict.fromkeys(name for problem in problems for name in problem.remove)
    install = dict.fromkeys(requirement for problem in problems for requirement in problem.install)
    flags = next((problem.flags for problem in problems if problem.flags), ())
    commands = [f"{pip} uninstall -y {shlex.join(remove)}"] if remove else []
    commands += [f"{pip} install {shlex.join([*flags, *install])}"] if install else []
    return " && ".join(commands) or None


def bug_report(environment: Environment, diagnosis: Diagnosis, stack: Stack, host: Host | None) -> str:
    """Only the stack's own packages are listed: the names of the others can be private."""
    lines = [f"guidegen: {__version__}", f"release: {diagnosis.release}"]
    if host:
        memory = f"{host.memory / 2**30:.0f} GiB"
        lines += [f"system: {host.system}, {host.architecture}, {memory}", f"hardware: {host.summary}"]
        lines += [f"note: {problem}" for problem in host.problems]
    names = sorted(stack.watched & environment.versions.keys())
    lines += [
        "",
        *(f"{name}=={v}" if (v := environment.versions[name]) else f"{name} (from source)" for name in names),
    ]
    lines += ["", *([f"{f.kind}: {f.message}" for f in diagnosis.findings] or ["no findings"])]
    return Scrubber()("\n".join(["```text", *lines, "```"]))
