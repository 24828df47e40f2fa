"""Warnings: what is legal in a recipe, but lets a pass mean less than it seems to."""

import difflib
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from guidegen.errors import BadInput, Fault, Place
from guidegen.plan.lock import LOCK_NAME, locked_versions
from guidegen.plan.model import Plan, Step
from guidegen.plan.names import expanded_keys, names_in
from guidegen.plan.pins import ANY
from guidegen.plan.slips import recipes_beside, slips
from guidegen.plan.syntax import is_plain, syntax_faults
from guidegen.recipe.load import LoadedRecipe


def review(recipes: Mapping[str, LoadedRecipe], plans: Sequence[Plan]) -> list[Fault]:
    """The warnings for these plans, each ready to print. A step that bash can't parse is `BadInput`."""
    if faults := syntax_faults(plans):
        raise BadInput(*faults)
    found: list[Fault] = []
    beside = {r.shared: cache(partial(recipes_beside, r)) for r in recipes.values()}
    for loaded in (recipes[name] for name in dict.fromkeys(plan.recipe for plan in plans)):
        found += slips(loaded, beside[loaded.shared])
    for plan in plans:
        loaded = recipes[plan.recipe]
        for version in filter(None, (plan, plan.rehearsal)):
            found += (fault for part in version.parts for fault in _commands(part.steps, version))
        found += _ports(plan)
        found += (fault for step in plan.steps if step.lock for fault in _lock(step, plan))
        found += (fault for step in plan.steps if step.inputs for fault in _inputs(step, loaded.root))
        if plan.unplaced and not plan.shape_twin:
            message = f"{plan.name} has needs for a stage after its last step, so no step uses what it needs"
            found.append(Fault(message, plan.steps[-1].place))
    return [Fault(f"warning: {fault.message}", fault.place) for fault in dict.fromkeys(found)]


def _commands(steps: Sequence[Step], plan: Plan) -> Iterator[Fault]:
    written = [s for s in steps if s.kind in ("run", "serve") and not is_plain(s.source)]
    if not written:
        return
    from guidegen.plan.hidden import hidden_failures, settles_jobs  # the grammar is slow to import
    from guidegen.plan.pasted import pasted_differences

    settled = False
    read_later: set[str] = set()
    found: list[Fault] = []
    for step in reversed(written):
        settled = settled or settles_jobs(step.source)
        # A server's helpers are stopped with it, and a guide's jobs are its servers.
        jobs = settled or step.kind == "serve" or plan.detects_servers
        hidden = hidden_failures(step.source, jobs_settled=jobs, by_line=plan.detects_servers)
        pitfalls = [] if step.may_fail else list(hidden)
        if not plan.rehearses or step.replaced:
            pitfalls += pasted_differences(step, None if step is steps[-1] else read_later)
        pitfalls.sort(key=lambda pitfall: pitfall[0].start_byte)
        found[:0] = (Fault(message, _place(step, node.start_point.row)) for node, message in pitfalls)
        read_later |= names_in(step.source).variables
    yield from found


def _place(step: Step, row: int) -> Place:
    """The line of the file that a line of the commands came from. A template may have added lines."""
    start = step.source_lines or step.place
    if start.column > 1 or not Path(start.file).is_file():  # the commands start on their key's line
        return start
    lines = step.source.split("\n")
    wanted = lines[min(row, len(lines) - 1)].strip()
    written = Path(start.file).read_text("utf-8", "replace").split("\n")[start.line - 1 :] or [""]
    margin = written[0].removesuffix(written[0].lstrip())
    block = list(itertools.takewhile(lambda line: line.startswith(margin) or not line.strip(), written))

    def likeness(index: int) -> tuple[float, int]:
        return difflib.SequenceMatcher(None, wanted, block[index].strip()).ratio(), -abs(index - row)

    return replace(start, line=start.line + max(range(min(len(block), len(lines) + 20)), key=likeness))


def _ports(plan: Plan) -> Iterator[Fault]:
    """The runner sets these variables, and a reader does not."""
    for port, part in itertools.product(plan.ports, plan.parts):
        defaults: set[str] = set()
        for step in part.steps:
            names = names_in(step.source) if step.kind in ("run", "serve") else None
            if names and port in names.assigned:
                break
            lines = step.source.split("\n") if names and port in names.variables else []
            for row, line in (*enumerate(lines), (0, expanded_keys(step))):
                for use in re.finditer(rf"(?<!\\)\$(?:{port}\b|\{{{port}(?::?-([^}}]+))?\}})", line):
                    if not use[1]:
                        message = f"a reader has no ${port}; give it a default, as in ${{{port}:-8000}}"
                        yield Fault(message, _place(step, row))
                    elif len(defaults := defaults | {use[1]}) > 1:
                        message = f"${port} has the defaults {' and '.join(sorted(defaults))}; keep to one"
                        yield Fault(message, _place(step, row))


def _lock(step: Step, plan: Plan) -> Iterator[Fault]:
    from packaging.utils import canonicalize_version

    name, release = Path(step.lock).name, plan.selection.get("release")
    remedy = "run 'guidegen lock" + (f" --release {release}'" if release else "'")
    if not Path(step.lock).exists():
        yield Fault(f"the lock {name} does not exist, so it holds nothing; {remedy}", step.place)
        return
    if LOCK_NAME not in step.source and "PIP_CONSTRAINT" not in "".join(s.source for s in plan.steps):
        yield Fault(f"the commands do not use the lock; give pip '-c {LOCK_NAME}'", step.place)
    held = locked_versions(next(file.text for file in reversed(step.files) if file.name == LOCK_NAME))
    for package, version in plan.pins.items():
        if version == ANY or package in (*plan.candidate.pins, *plan.candidate.offered):
            continue
        if canonicalize_version(held.get(package, "")) != canonicalize_version(version.partition("+")[0]):
            has = f"{package}=={held[package]}" if package in held else f"no {package}"
            yield Fault(f"the lock {name} has {has}, but {version} is pinned; {remedy}", step.place)


def _inputs(step: Step, root: Path) -> Iterator[Fault]:
    for name in step.inputs:
        if name.startswith("/") and "$" not in name and not Path(name).resolve().is_relative_to(root):
            message = f"the input {name} is outside the project, so the plan stays passed when it changes"
            yield Fault(message, step.place)
