"""Run one plan with versions of one package, until the first that fails is known."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from guidegen.errors import BadInput
from guidegen.evidence.history import failed_at
from guidegen.evidence.store import write_atomically
from guidegen.evidence.verdict import judge, named
from guidegen.host.model import Host
from guidegen.plan.model import Plan, digest
from guidegen.plan.version import parse_version
from guidegen.recipe.document import Model
from guidegen.run.execute import Run, execute, record
from guidegen.run.settings import Settings
from guidegen.run.wheels import wheel_source
from guidegen.triage.facts import Package, filled, load_facts
from guidegen.triage.offered import versions_between
from guidegen.triage.search import Bisection, Trial, search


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

    def _try(self, version: str, installing: list[int], facts: Package) -> Trial:
        run = execute(self.pinned(version), self.host, self.settings, self.shared)
        made = record(run)
        failed = failed_at(made)
        # A known failure that does not happen is a pass of this version.
        _, reason = judge(replace(run.plan, known_failure=None), made.steps, made.findings)
        status = "failed" if failed is not None else "passed" if run.complete else "partial"
        if why := self._not_tried(run, version, failed, installing):
            status, reason = "skipped", f"{why}: {reason}" if reason else why
        return Trial.model_validate(
            {
                "version": version,
                "status": status,
                "reason": reason,
                "step": "" if failed is None else named(run.plan.steps[failed]),
                "held": sum(step.held for step in made.steps),
                "findings": made.findings,
                "commit": facts.commit_in(run.outcomes[0].folder),
                "log": str(run.outcomes[-1].log),
            }
        )

    def _not_tried(self, run: Run, version: str, failed: int | None, installing: list[int]) -> str:
        steps = [step for outcome in run.outcomes for step in outcome.steps]
        versions = {name: v for outcome in run.outcomes for name, v in outcome.versions.items()}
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


def _changes(found: Bisection, facts: Package) -> str:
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
