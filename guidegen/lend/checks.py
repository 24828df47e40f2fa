"""All that can be found wrong with a host in seconds, before anything is installed or built."""

import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet

from guidegen.doctor.gpus import LibraryTrial, copies_of, driver_findings, try_library, why_not_loaded
from guidegen.doctor.stack import DoctorFile, Driver
from guidegen.findings.model import Finding
from guidegen.host.model import Host, minor_version
from guidegen.host.probe import makes_environments, steps_python
from guidegen.plan.model import Plan
from guidegen.plan.packages import parse_version
from guidegen.recipe.fields import format_size
from guidegen.shell import landlock
from guidegen.workspace.cache import cache_size, space_used


def gpu_findings(host: Host, facts: DoctorFile, environment: Mapping[str, str]) -> Iterator[Finding]:
    """With no usable GPU, a library that is installed is tried too, so that one round mends everything."""
    found = list(driver_findings(host, facts.drivers, environment=environment))
    yield from found
    if host.gpus:
        return
    installed = _installed(facts, environment)
    for driver, trial in installed:
        if not found:
            loads = f"{trial.path} loads" if trial.path else f"{driver.library} is installed"
            message = f"{loads}, but the kernel shows no GPU for it"
            yield Finding(kind="gpu-unavailable", message=message, advice=driver.unseen or driver.advice)
        if not trial.path:
            yield why_not_loaded(driver, trial, environment)
    if not found and not installed:
        advice = "Run this on the machine that has the GPU; a container or a job must have been given it."
        yield Finding(kind="gpu-unavailable", message="this host shows no GPU", advice=advice)


def _installed(facts: DoctorFile, environment: Mapping[str, str]) -> list[tuple[Driver, LibraryTrial]]:
    """Beside a library that loads, another vendor's that does not has only come along with some package."""
    drivers = [driver for driver in facts.drivers.values() if driver.library]
    trials = [(driver, try_library(driver, Path(sys.executable), environment)) for driver in drivers]
    return [(driver, trial) for driver, trial in trials if trial.path] or [
        (driver, trial)
        for driver, trial in trials
        if driver.library_variable in environment or copies_of(f"{driver.library}*", driver, environment)
    ]


def python_findings(host: Host, facts: DoctorFile, environment: Mapping[str, str]) -> Iterator[Finding]:
    """Of the `python3` that the steps get, which need not be the one that runs guidegen."""
    wanted = SpecifierSet(facts.python)
    if not _is_wanted(host.python, wanted):
        message = f"python3 is {host.python or 'missing'}, and the plans need {facts.python or 'one'}"
        yield Finding(kind="unsupported-python", message=message, advice=_other_python(wanted, environment))
    elif not makes_environments(environment):
        advice = f"On Debian or Ubuntu, run `sudo apt install python{minor_version(host.python)}-venv`."
        message = "python3 can't make a virtual environment"
        yield Finding(kind="unsupported-python", message=message, advice=advice)


def _is_wanted(python: str, wanted: SpecifierSet) -> bool:
    version = parse_version(python)
    return bool(version and wanted.contains(version, prereleases=True))


def _other_python(wanted: SpecifierSet, environment: Mapping[str, str]) -> str:
    """A name proves nothing: Ubuntu 22.04's python3.11 is a release candidate, and so comes before 3.11."""
    minors = [f"3.{minor}" for minor in range(11, 20) if wanted.contains(f"3.{minor}.99")] or ["3"]
    use = 'export PATH=~/gpu-python/bin:"$PATH"'
    for minor in minors:
        if _is_wanted(steps_python(environment, f"python{minor}"), wanted):
            return f"Put another first on PATH: `python{minor} -m venv ~/gpu-python && {use}`."
    make = f"uv venv --seed --python {minors[0]} ~/gpu-python"
    return f"Get one with conda or uv, and put it first on PATH. With uv: `{make} && {use}`."


def program_findings(
    facts: DoctorFile, mock: Plan | None, environment: Mapping[str, str]
) -> Iterator[Finding]:
    """`mock` is a plan whose mock GPU will be built."""
    for name in (*facts.programs, *(mock.mock.commands if mock and mock.mock else ())):
        if not shutil.which(name, path=environment.get("PATH")):
            advice = f"Install {name} with your package manager."
            yield Finding(kind="missing-program", message=f"{name} is not on PATH", advice=advice)


def disk_findings(host: Host, first: Plan, work: Path, called: str) -> Iterator[Finding]:
    """pip keeps its downloads too. What an earlier call has left in the work folder is not needed again."""
    needed = sum(
        step.needs.disk + (step.needs.download if step.stage == "install" else 0)
        for step in first.steps
        if step.needs
    )
    if host.disk < needed and host.disk + _held(work) < needed:
        message = f"the first plan needs {format_size(needed)}, and {work} has {format_size(host.disk)} free"
        advice = f"Name a folder on a larger disk: `{called} --work FOLDER`."
        yield Finding(kind="disk-full", message=message, advice=advice)


def _held(work: Path) -> int:
    return cache_size(work) + sum(use.size for use in space_used(work))


def confinement_findings(called: str) -> Iterator[Finding]:
    if not landlock.is_usable():
        message = (
            "this kernel or container has no Landlock, which keeps the commands from changing your files"
        )
        advice = f"Use Linux 5.19 or later, or let them write wherever you can: `{called} --unconfined`."
        yield Finding(kind="no-landlock", message=message, advice=advice)


def no_plan(plans: Sequence[Plan], host: Host) -> Finding:
    kinds = sorted({plan.needs.gpu for plan in plans if plan.needs.gpu})
    had = ", ".join(sorted({f"{gpu.architecture} with {format_size(gpu.memory)}" for gpu in host.gpus}))
    message = f"no plan that needs no token fits {had or 'the mock'} and {format_size(host.memory)} of memory"
    advice = f"There are plans for {', '.join(kinds) or 'no GPU'}. Each one's page says what else it needs."
    return Finding(kind="no-plan", message=message, advice=advice)
