"""Run one plan with versions of one package, until the first that fails is known."""

import contextlib
import importlib.util
import re
import shlex
import shutil
import string
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

from packaging.version import Version
from pydantic import ValidationError

from guidegen.bash.parse import nodes, words
from guidegen.errors import BadInput
from guidegen.evidence.history import failed_at
from guidegen.evidence.outcome import judge, named
from guidegen.evidence.record import Stored
from guidegen.evidence.store import write_atomically
from guidegen.findings.model import Finding
from guidegen.host.model import Host
from guidegen.plan.model import Plan, digest
from guidegen.plan.packages import parse_version
from guidegen.recipe.document import Model
from guidegen.run.plan import run_plan
from guidegen.run.record import Outcome
from guidegen.run.settings import Settings
from guidegen.triage.facts import PackageFacts, filled, load_facts
from guidegen.workspace.pip import pip_settings, wheel_source


class Trial(Stored):
    """One run of the plan with one version."""

    version: str
    status: Literal["passed", "partial", "failed", "skipped"]
    """`partial` held as far as this host can go. `skipped` says nothing of the version."""
    reason: str = ""
    step: str = ""
    """The one that failed."""
    held: int = 0
    """How many steps did."""
    findings: tuple[Finding, ...] = ()
    commit: str = ""
    log: str = ""

    @property
    def failure(self) -> str:
        kind = self.findings[0].kind if self.findings else "no finding"
        return f"{kind} in {self.step}"


class Bisection(Stored):
    package: str
    versions: tuple[str, ...]
    """All that pip offers, from the good end to the bad one."""
    tried: tuple[Trial, ...]
    last_good: str | None = None
    first_bad: str | None = None
    reason: str = ""
    """Why there is no answer."""
    untested: tuple[str, ...] = ()
    """Versions between the two that could not be tried, so that the first bad one may be among them."""
    findings: tuple[Finding, ...] = ()
    """Those of `first_bad`."""
    notes: tuple[str, ...] = ()
    changes: str = ""
    """The address of what changed between the two."""

    def trial(self, version: str | None) -> Trial:
        return next(trial for trial in self.tried if trial.version == version)


def search(package: str, versions: Sequence[str], attempt: Callable[[str, int], Trial]) -> Bisection:
    """`attempt` is given a version, and about how many more runs there will be."""
    tried: dict[int, Trial] = {}
    low, high = 0, len(versions) - 1

    def outcome(**keys: object) -> Bisection:
        known = {"package": package, "versions": versions, "tried": list(tried.values())}
        return Bisection.model_validate(known | keys)

    for end, name, wanted in ((low, "good", ("passed", "partial")), (high, "bad", ("failed",))):
        tried[end] = trial = attempt(versions[end], (high - 1).bit_length() + (end == low))
        if trial.status not in wanted:
            verb = {"failed": "fails", "skipped": "can't be tried"}.get(trial.status, "does not fail")
            reason = ": ".join(filter(None, [f"the {name} version, {trial.version}, {verb}", trial.reason]))
            return outcome(reason=reason, findings=trial.findings)
    while left := [index for index in range(low + 1, high) if index not in tried]:
        middle = min(left, key=lambda index: abs(2 * index - low - high))
        trial = attempt(versions[middle], len(left).bit_length() - 1)
        if trial.status == "partial" and trial.held < tried[0].held:  # it stopped short of what may fail
            trial = trial.model_copy(update={"status": "skipped"})
        tried[middle] = trial
        if trial.status == "failed":
            high = middle
        elif trial.status != "skipped":
            low = middle
    return outcome(
        last_good=versions[low],
        first_bad=versions[high],
        untested=versions[low + 1 : high],
        findings=tried[high].findings,
        notes=list(_changes_of_kind([tried[index] for index in sorted(tried)])),
    )


def _changes_of_kind(trials: Sequence[Trial]) -> Iterator[str]:
    failed = [trial for trial in trials if trial.status == "failed"]
    for before, after in pairwise(failed):
        if before.failure != after.failure:
            yield (
                f"The failure changes kind: {before.version} has {before.failure}, and {after.version} has "
                f"{after.failure}. That may be a second break."
            )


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


def _pip(arguments: list[str], environment: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    # An environment made by uv or pipx has no pip of its own.
    python = sys.executable if importlib.util.find_spec("pip") else "python3"
    # `pip index` would pass over the [install] section of pip's configuration.
    settings = {
        f"PIP_{key.upper().replace('-', '_')}": value for key, value in pip_settings(environment).items()
    }
    return subprocess.run(
        [python, "-m", "pip", *arguments],
        env={**environment, **settings, "PIP_QUIET": "0"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def _is_yanked(pin: str, flags: list[str], environment: Mapping[str, str]) -> bool:
    """For a version that pip does not list: it takes a yanked one that is named. No package is built."""
    dry = ["--dry-run", "--no-deps", "--ignore-installed", "--only-binary=:all:"]
    return not _pip(["install", *dry, *flags, "--", pin], environment).returncode


def _listed(package: str, flags: list[str], environment: Mapping[str, str]) -> list[str]:
    asked = _pip(["index", "versions", *flags, "--", package], environment)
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
        if end not in offered and _is_yanked(f"{package}=={end}", flags, environment):
            offered = sorted([*offered, end])
        if end not in offered:
            nearest = sorted(
                sorted(offered, key=lambda v: abs(offered.index(v) - sum(o < end for o in offered)))[:12]
            )
            raise BadInput(
                f"{flag}: pip does not offer {package} {end}; it has {', '.join(map(str, nearest))}"
            )
    between = [str(version) for version in offered if min(ends) <= version <= max(ends)]
    return between if ends[0] < ends[1] else between[::-1]


@dataclass(frozen=True)
class Bisect:
    package: str
    pinned: Callable[[str], Plan]
    """The plan, or its rehearsal, with this version of the package."""
    host: Host
    settings: Settings
    shared: Path
    starting: Callable[[str, int], None] = lambda version, left: None
    ended: Callable[[Trial, bool], None] = lambda trial, remembered: None

    def run(self, good: str, bad: str) -> Bisection:
        """It remembers each trial until it ends, so that it goes on from there after a stop."""
        plan, other = self.pinned(good), self.pinned(bad)
        installing = [i for i, step in enumerate(plan.steps) if step.action != other.steps[i].action]
        if not installing:
            raise BadInput(
                f"no step of {plan.name} changes with a pin; install the packages with {{{{ pins }}}}"
            )
        facts, environment = load_facts(self.shared).package(self.package), self.settings.shell_environment()
        versions = versions_between(self.package, good, bad, plan, environment)
        setting = [plan.fingerprint, self.package, self.host.kind, wheel_source(plan, environment).digest]
        folder = self.settings.work / "bisect" / digest(setting)[:16]

        def attempt(version: str, left: int) -> Trial:
            path = folder / f"{version}.json"
            trial = _read(path, Trial)
            if not (remembered := bool(trial)):
                self.starting(version, left)
            trial = trial or self._try(version, installing, facts)
            if trial.status != "skipped":  # the index or the disk may be at fault, and mend
                write_atomically(path, trial.model_dump_json().encode())
            self.ended(trial, remembered)
            return trial

        found = search(self.package, versions, attempt)
        shutil.rmtree(folder, ignore_errors=True)
        if found.first_bad:
            found = found.model_copy(update={"changes": _changes(found, facts)})
            write_atomically(
                _answer(self.settings.work, plan, self.package), found.model_dump_json().encode()
            )
        return found

    def _try(self, version: str, installing: list[int], facts: PackageFacts) -> Trial:
        run = run_plan(self.pinned(version), self.host, self.settings, self.shared)
        made = run.record
        failed = failed_at(made)
        # A known failure that does not happen is a pass of this version.
        _, reason = judge(replace(run.result.plan, known_failure=None), made.steps, made.findings)
        status = "failed" if failed is not None else "passed" if run.complete else "partial"
        if why := self._not_tried(run, version, failed, installing):
            status, reason = "skipped", f"{why}: {reason}" if reason else why
        return Trial.model_validate(
            {
                "version": version,
                "status": status,
                "reason": reason,
                "step": "" if failed is None else named(run.result.plan.steps[failed]),
                "held": sum(step.held for step in made.steps),
                "findings": made.findings,
                "commit": facts.commit_in(run.parts[0].folder),
                "log": str(run.parts[-1].log),
            }
        )

    def _not_tried(self, run: Outcome, version: str, failed: int | None, installing: list[int]) -> str:
        steps = [step for outcome in run.parts for step in outcome.steps]
        versions = {name: v for outcome in run.parts for name, v in outcome.versions.items()}
        installed = parse_version(versions.get(self.package, ""))
        if installed and parse_version(version) in (installed, parse_version(installed.public)):
            return ""
        if failed in installing:
            return "it can't be installed"
        if not all(step.held for step in steps[installing[0] : installing[0] + 1]):
            return "the plan stops before it is installed"
        if versions:
            return f"the plan ran with {installed}" if installed else "the plan does not install it"
        return ""  # it is not in a virtual environment, so there is nothing to hold the pin to


def _changes(found: Bisection, facts: PackageFacts) -> str:
    versions = sorted(filter(None, map(parse_version, (found.last_good or "", found.first_bad or ""))))
    older, newer = (found.trial(str(v)).commit if facts.commit else str(v) for v in versions)
    return filled(facts.changes, good=older, bad=newer) if older and newer else ""


def _answer(work: Path, plan: Plan, package: str) -> Path:
    return work / "bisect" / plan.slug / f"{package}.json"


def answers(work: Path, plan: Plan) -> list[Bisection]:
    """What bisections of this plan have found, the newest for each package."""
    paths = sorted(_answer(work, plan, "").parent.glob("*.json"))
    return [found for path in paths if (found := _read(path, Bisection))]


def _read(path: Path, model: type[Model]) -> Model | None:
    try:
        return model.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
