"""The failure that a report is about, and the text of the `reproduce.sh` that shows it.

The script needs nothing of guidegen's, and names nothing of this machine's.
"""

import json
import math
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path

from guidegen.errors import BadInput
from guidegen.evidence.history import failed_at
from guidegen.evidence.outcome import FAILING
from guidegen.evidence.record import Record
from guidegen.evidence.status import Evidence
from guidegen.findings.model import Finding
from guidegen.plan import wrappers
from guidegen.plan.catalog import Request
from guidegen.plan.model import Exchange, Part, Plan, Step
from guidegen.plan.packages import package_name
from guidegen.plan.script import STRICT, script
from guidegen.plan.wrappers import here_document
from guidegen.triage.bisect import Bisection, answers
from guidegen.triage.facts import filled
from guidegen.triage.replay import START, FailingCase


@dataclass(frozen=True)
class Failure:
    plan: Plan
    """The plan, or its rehearsal if that is what failed."""
    record: Record
    index: int

    @property
    def step(self) -> Step:
        return self.plan.steps[self.index]

    @property
    def finding(self) -> Finding:
        unexplained = Finding(kind="step-failed", message=self.record.steps[self.index].reason)
        return next(iter(self.record.findings), unexplained)


def _standing(plan: Plan, known: Evidence, rehearse: bool) -> Iterator[Failure]:
    for result in map(known.result, filter(None, (None if rehearse else plan, plan.rehearsal))):
        for record in result.failures if result.status in FAILING else ():
            if (index := failed_at(record)) is not None:
                yield Failure(result.plan, record, index)


def newest_failure(plans: Sequence[Plan], known: Evidence, *, rehearse: bool = False) -> Failure:
    """Of the one among these plans that has a failure which still stands."""
    each = (list(_standing(plan, known, rehearse)) for plan in plans)
    failed = [max(found, key=lambda failure: failure.record.finished) for found in each if found]
    if len(failed) > 1:
        choices = "".join(f"\n  {' '.join(failure.plan.arguments[1:])}" for failure in failed)
        raise BadInput(f"{len(failed)} such plans have failed; choose one:{choices}")
    if failed:
        return failed[0]
    if len(plans) > 1:
        raise BadInput(f"the evidence has no failed step for any of these {len(plans)} plans")
    result = known.result((rehearse and plans[0].rehearsal) or plans[0])
    raise BadInput(
        f"the evidence has no failed step for {plans[0].name}, which is "
        + ": ".join(filter(None, [result.status, result.reason]))
        + f"\nRun it with: guidegen verify {' '.join(Request(rehearse=rehearse).arguments(plans[0]))}"
    )


def bisections(failure: Failure, work: Path) -> list[Bisection]:
    """Those that found this run's version of their package to be among the bad ones."""
    versions = failure.record.pins | failure.record.versions
    return [
        found
        for found in answers(work, failure.plan)
        if versions.get(found.package, "").partition("+")[0]
        in found.versions[found.versions.index(found.first_bad or "") :]
    ]


def last_worked(failure: Failure, known: Evidence) -> Record | None:
    """The newest run in which the step held: of this selection, or else of it in another release."""
    failed = failure.record
    rest = {item for item in failed.selection.items() if item[0] != "release"}
    kin = [
        entry
        for entry in known.entries
        if (entry.kind, entry.subject[0]) == (failed.kind, failed.recipe) and rest <= entry.subject[1]
    ]
    kin.sort(key=lambda entry: (dict(entry.subject[1]) == failed.selection, entry.finished), reverse=True)
    records = (record for entry in kin if isinstance(record := entry.load([]), Record))
    return next((r for r in records if any(s.id == failure.step.id and s.held for s in r.steps)), None)


WRONG_ANSWER = "Wrong answer: "
TOO_SLOW = "No end within the time limit."
_PATH = re.compile(r"""(?:(?<![\w./~$}*)\]])|(?<=file://)|(?<=-[IL]))(?<![\w}]["'])(?:/[\w.+@%-]+)+""")
_EVERYONE_S = re.compile(r"/(bin|sbin|usr|lib\w*|etc|dev|proc|sys|opt/rocm[\w.-]*)(/|$)|/[^/]+$")


@dataclass(frozen=True)
class Reproducer:
    body: str
    local: Mapping[str, str]
    """The variables that stand for paths of this machine, with those paths."""

    @property
    def text(self) -> str:
        first, _, rest = self.body.partition("\n")
        asks = [f': "${{{name}:?stands for a path on the machine where this failed}}"' for name in self.local]
        return "\n".join([first, *asks, rest])


def up_to(plan: Plan, index: int, last: Step, *, clean_up: bool = True) -> Plan:
    """The plan as far as the step at `index`, with `last` in that one's place."""
    first = len(plan.parts[0].steps)
    later = plan.steps[index + 1 : first if index < first else None] if clean_up else ()
    steps = (*plan.steps[:index], last, *(step for step in later if step.always))
    return replace(plan, parts=tuple(Part(part) for part in (steps[:first], steps[first:]) if part))


def of_case(case: FailingCase, record: Record) -> str:
    versions = {name: record.versions.get(package_name(name)) for name in case.shrinker.packages}
    packages = shlex.join(f"{name}=={v.partition('+')[0]}" if v else name for name, v in versions.items())
    names = [shlex.quote(path.name) for path in case.files]
    lines = [
        "#!/usr/bin/env bash",
        "# Run it in an empty folder. Its input lies beside it.",
        STRICT,
        *(f'[ -e {name} ] || cp -- "$(dirname -- "$0")"/{name} .' for name in names),
        filled(case.shrinker.install, packages=packages).strip(),
        f"echo '{START}'",
        case.command.strip(),
    ]
    return "\n".join([*lines, ""])


def of_plan(failure: Failure) -> str:
    """The plan's own script up to the failure, with the one check of the runner's that did not hold."""
    step, kinds = failure.step, {finding.kind for finding in failure.record.findings}
    commands = step.commands
    if step.ready and "timeout" not in kinds:  # a server that has failed to start may stay alive
        patience = min(step.timeout, 30 + 3 * failure.record.steps[failure.index].seconds)
        commands = wrappers.start(step.id, step.source, step.ready, patience)
    elif "timeout" in kinds:
        watch = f"(sleep {math.ceil(step.timeout)} && echo '{TOO_SLOW}' && pkill -P \"$step_shell\") &"
        commands = f'step_shell=$BASHPID\n{watch}\nwatch=$!\n{commands}\n\npkill -P "$watch"'
    elif "expectation-failed" in kinds:
        commands = _with_its_check(step, failure.record.steps[failure.index].reason)
    marked = replace(step, commands=f"echo '{START}'\n{commands}")
    return script(up_to(failure.plan, failure.index, marked))


def _with_its_check(step: Step, reason: str) -> str:
    """Of the shown lines only the one that `reason` quotes is asked for, since others may vary."""
    pieces = step.exchanges or (Exchange(step.commands, step.prints),)
    missed = [
        [line for line in map(_squeezed, piece.prints.split("\n")) if line and repr(line[:200]) in reason]
        for piece in pieces
    ]
    if any(missed):
        return "\n".join(
            _checked(piece.commands, {"lines": lines[:1]}) if lines else piece.commands
            for piece, lines in zip(pieces, missed, strict=True)
        )
    if step.expect:
        return _checked(step.commands, step.expect.model_dump(exclude_defaults=True, by_alias=True))
    return step.commands


def _squeezed(line: str) -> str:
    return " ".join(line.split())


def _checked(commands: str, checks: Mapping[str, object]) -> str:
    program = resources.files(__package__).joinpath("expect.py.txt").read_text("utf-8")
    return (
        f'answer=$(mktemp)\n{{ :\n{commands}\n\n}} >|"$answer" 2>&1; cat "$answer"; echo\n'
        f'python3 - {shlex.quote(json.dumps(checks))} "$answer" {here_document(program, "END_OF_CHECK")}'
    )


def anonymous(text: str, secrets: list[str], beside: Reproducer | None = None) -> Reproducer:
    """With secrets masked, and a variable for each path that only this machine may have."""
    local = {path: name for name, path in beside.local.items()} if beside else {}

    def variable(match: re.Match[str]) -> str:
        # What does not exist is no file of this machine's, but a folder above it may be.
        known = (p for p in (Path(match[0]), *Path(match[0]).parents) if os.path.lexists(p))
        path = str(next(known))
        if path == "/" or (_EVERYONE_S.match(path) and path != os.environ.get("HOME")):
            return match[0]
        name = local.setdefault(path, f"LOCAL_PATH_{len(local) + 1}")
        return f"${{{name}}}{match[0].removeprefix(path)}"

    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***")
    body = _PATH.sub(variable, re.sub(r"(?<=://)[^/\s@]+@", "", text))
    return Reproducer(body, {name: path for path, name in local.items()})
