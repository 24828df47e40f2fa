"""Build a plan, and pack all that the rest of it needs.

A plan with `carry` says itself where it is split. Any other is run whole on the far host, as if that had
built it before: the outputs that a second run would reuse are brought along, and the other steps run again.
"""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from guidegen.bundle import wheels
from guidegen.bundle.archive import CARRIED, WHEELS, FarHost, Manifest, write_bundle
from guidegen.bundle.launcher import RUNNER
from guidegen.errors import BadInput, Fault, Place
from guidegen.host.model import Host
from guidegen.plan.model import Part, Plan, Step
from guidegen.plan.packages import LOCK_NAME
from guidegen.run.plan import rules_in, run_plan
from guidegen.run.record import Outcome, PartOutcome
from guidegen.run.settings import Settings
from guidegen.workspace.cache import CachedResult
from guidegen.workspace.pip import constrained

_PIP_INSTALL = re.compile(r"\bpip[\d.]* +install\b")


def pack(
    plan: Plan, far: FarHost, output: Path, host: Host, settings: Settings, evidence: Path, shared: Path
) -> Outcome | None:
    """Write the bundle. If the first part does not get to its end, record and return that run instead."""
    if plan.checkout:
        raise BadInput(f"{plan.name} runs in a copy of its repository, which a bundle does not hold")
    require_wheels(plan)
    for folder in (output.parent, settings.work):
        folder.mkdir(parents=True, exist_ok=True)
    rules = rules_in(shared)()
    with tempfile.TemporaryDirectory(prefix="bundle-", dir=settings.work) as scratch:
        # Wheels come first: that one is missing is better learnt before an hour's build.
        files = _wheels(plan, far, settings, Path(scratch).resolve())
        outcome = run_plan(plan, host, settings, shared, only=first_part(plan))
        if not outcome.complete:
            return outcome.kept(evidence)
        brought, carried = _carried(plan, outcome.parts[0])
        folders = tuple(name for name, path in carried.items() if path.is_dir())
        files |= {name: path for name, path in carried.items() if not path.is_dir()}
        manifest = Manifest(
            format=1,
            far=far,
            plan=_portable(plan),
            built=outcome.record,
            rules=tuple(rules),
            folders=folders,
            brought=brought,
        )
        write_bundle(output, manifest, files)
    return None


def _wheels(plan: Plan, far: FarHost, settings: Settings, scratch: Path) -> dict[str, Path]:
    """Steps with different locks fill different environments, which need not agree on a version."""
    part, environment = plan.parts[-1], settings.shell_environment()
    by_lock = defaultdict(list)
    for step in part.steps:
        lock = "".join(file.text for file in step.files if step.lock and file.name == LOCK_NAME)
        by_lock[lock].append(step)
    files: dict[str, Path] = {}
    for number, (lock, steps) in enumerate(by_lock.items()):
        (scratch / LOCK_NAME).write_text(lock, encoding="utf-8")
        locked, folder = environment | constrained(environment, scratch / LOCK_NAME), scratch / str(number)
        wheels.download(wheels.plan_requirements(steps), far, folder, locked, settings.wheels)
        files |= {WHEELS + path.name: path for path in sorted(folder.iterdir())}
    wheels.download(wheels.runner_requirements(part), far, scratch / RUNNER, environment)
    wheels.write_own_wheel(scratch / RUNNER)
    return files | {RUNNER + path.name: path for path in sorted((scratch / RUNNER).iterdir())}


def _carried(plan: Plan, built: PartOutcome) -> tuple[tuple[str, ...], dict[str, Path]]:
    """The ids of the steps that are brought along, and each file and folder by its name in the bundle."""
    if len(plan.parts) > 1:
        step = plan.parts[1].steps[0]
        return (), dict(_below(built.folder, step.carry, CARRIED, step))
    results = portable_results(plan, built.reusable)
    paths: dict[str, Path] = {}
    for step in plan.steps:
        if result := results.get(step.id):
            paths |= dict(_below(Path(result.folder), step.outputs, f"{CARRIED}{step.id}/", step))
    return tuple(results), paths


def _below(folder: Path, names: Iterable[str], prefix: str, step: Step) -> Iterator[tuple[str, Path]]:
    """Links are followed, as when the second part runs on this host: a reused output is one."""
    for name in names:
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
            yield f"{prefix}{relative}", path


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


def first_part(plan: Plan) -> Part:
    """What is run before packing: up to the `carry`, the first need of a GPU, or else the stage `run`."""
    if len(plan.parts) > 1:
        return plan.parts[0]
    if plan.needs.gpu_count:
        steps = takewhile(lambda step: not (step.needs and step.needs.gpu_count), plan.steps)
    else:
        steps = takewhile(lambda step: step.stage != "run", plan.steps)
    return Part(tuple(steps))


def _installs(step: Step) -> bool:
    return step.stage == "install" or bool(step.wheels or _PIP_INSTALL.search(step.commands))


def require_wheels(plan: Plan) -> None:
    """The far host has no index, and its record would blame the plan for that."""
    if len(plan.parts) > 1 or any(step.wheels for step in plan.steps):
        return
    for step in plan.steps:
        if _PIP_INSTALL.search(step.commands):
            message = f"the step '{step.id}' runs pip, so to be bundled it must list what under 'wheels'"
            raise BadInput(Fault(message, step.place))


def portable_results(plan: Plan, results: Mapping[str, CachedResult]) -> dict[str, CachedResult]:
    """By step's id. What is installed knows its own path and Python, so it is installed again."""
    portable = {}
    for step in plan.steps:
        result = results.get(step.id)
        if not result or _installs(step):
            continue
        if result.is_intact and not any((path / "pyvenv.cfg").exists() for path in result.paths):
            portable[step.id] = result
    return portable
