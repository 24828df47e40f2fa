"""Run a plan's first part, and pack all that its second needs."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from guidegen.bundle import wheels
from guidegen.bundle.archive import CARRIED, WHEELS, FarHost, Manifest, write_bundle
from guidegen.bundle.launcher import RUNNER
from guidegen.errors import BadInput, Fault, Place
from guidegen.host.model import Host
from guidegen.plan.model import Plan
from guidegen.plan.packages import LOCK_NAME
from guidegen.run.plan import rules_in, run_plan
from guidegen.run.record import Outcome
from guidegen.run.settings import Settings
from guidegen.workspace.pip import constrained


def pack(
    plan: Plan, far: FarHost, output: Path, host: Host, settings: Settings, evidence: Path, shared: Path
) -> Outcome | None:
    """Write the bundle. If the first part does not get to its end, record and return that run instead."""
    if len(plan.parts) < 2:
        raise BadInput(f"{plan.name} has no step with 'carry', so no part of it can run on another host")
    if plan.checkout:
        raise BadInput(f"{plan.name} runs in a copy of its repository, which a bundle does not hold")
    for folder in (output.parent, settings.work):
        folder.mkdir(parents=True, exist_ok=True)
    rules = rules_in(shared)()
    with tempfile.TemporaryDirectory(prefix="bundle-", dir=settings.work) as scratch:
        # Wheels come first: that one is missing is better learnt before an hour's build.
        files = _wheels(plan, far, settings, Path(scratch).resolve())
        outcome = run_plan(plan, host, settings, shared, first_part_only=True)
        if not outcome.complete:
            return outcome.kept(evidence)
        carried = dict(_carried(plan, outcome.parts[0].folder))
        folders = tuple(name for name, path in carried.items() if path.is_dir())
        files |= {name: path for name, path in carried.items() if not path.is_dir()}
        manifest = Manifest(
            format=1, far=far, plan=_portable(plan), built=outcome.record, rules=tuple(rules), folders=folders
        )
        write_bundle(output, manifest, files)
    return None


def _wheels(plan: Plan, far: FarHost, settings: Settings, scratch: Path) -> dict[str, Path]:
    part, environment = plan.parts[1], settings.shell_environment()
    locks = [file.text for step in part.steps if step.lock for file in step.files if file.name == LOCK_NAME]
    (scratch / LOCK_NAME).write_text("".join(locks), encoding="utf-8")
    locked = environment | constrained(environment, scratch / LOCK_NAME)
    wheels.download(wheels.plan_requirements(part), far, scratch / WHEELS, locked, settings.wheels)
    wheels.download(wheels.runner_requirements(part), far, scratch / RUNNER, environment)
    wheels.write_own_wheel(scratch / RUNNER)
    return {str(path.relative_to(scratch)): path for path in sorted(scratch.glob("*/*.whl"))}


def _carried(plan: Plan, folder: Path) -> Iterator[tuple[str, Path]]:
    """Links are followed, as when the second part runs on this host: a reused output is one."""
    step = plan.parts[1].steps[0]
    for name in step.carry:
        below = (
            Path(parent, child)
            for parent, folders, files in os.walk(folder / name, followlinks=True)
            for child in sorted(folders + files)
        )
        for path in (folder / name, *below):
            relative = path.relative_to(folder)
            if not (path.is_file() or path.is_dir()):
                message = f"'{relative}' is to be carried, but the first part made no such file or folder"
                raise BadInput(Fault(message, step.place))
            yield f"{CARRIED}{relative}", path


def _portable(plan: Plan) -> Plan:
    """The plan with no path of this host."""

    def place(of: Place) -> Place:
        return replace(of, file=Path(of.file).name)

    local: dict[str, Any] = {"source_lines": None, "lock": "", "rehearse": None}
    parts = (
        replace(part, steps=tuple(replace(step, place=place(step.place), **local) for step in part.steps))
        for part in plan.parts
    )
    return replace(plan, parts=tuple(parts))
