"""Review recipes and their plans for what is legal, but says something to no effect or misleads."""

import contextlib
import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from guidegen.bash.names import is_plain, names_in
from guidegen.errors import BadInput, Fault, Place, near_miss
from guidegen.lint.syntax import syntax_faults
from guidegen.plan.model import Plan, Step, expanded_keys
from guidegen.plan.packages import ANY, LOCK_NAME, locked_versions, package_name
from guidegen.plan.selections import (
    Selection,
    applies,
    conditions_of,
    listings,
    names_of,
    selections_of,
    unknown_names,
)
from guidegen.project import recipes_in
from guidegen.recipe.load import LoadedRecipe, Origin, load_recipe
from guidegen.recipe.schema import Selections

Neighbours = Callable[[], list[LoadedRecipe]]
"""The recipes that share files with one. They are loaded only if there is a doubt for them to settle."""


def recipes_beside(loaded: LoadedRecipe) -> list[LoadedRecipe]:
    found = []
    with contextlib.suppress(BadInput):  # another recipe's faults are not this one's
        for path in recipes_in(loaded.shared.parent).values():
            with contextlib.suppress(BadInput):
                found.append(load_recipe(path))
    return found


def slips(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Fault]:
    yield from _unknown_to_all(loaded, neighbours)
    yield from _misspelt_tags(loaded, neighbours)
    yield from _hidden_rows(loaded)
    yield from _hidden_variables(loaded, neighbours)
    selections = [selection for selection, _, _ in selections_of(loaded)]
    for entry in loaded.steps:
        holds = (all(applies(c, s, loaded.options) for c, _ in entry.conditions) for s in selections)
        if entry.conditions and entry.origin.document is loaded.origin.document and not any(holds):
            yield entry.origin.fault(f"no plan has the step '{entry.step.id}': its conditions never hold")


def _unknown_to_all(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Fault]:
    known = names_of(loaded.options)
    doubts = [pair for pair in conditions_of(loaded) if any(unknown_names(*pair, known))]
    for other in neighbours() if doubts else ():
        for option, names in names_of(other.options).items():
            known.setdefault(option, []).extend(names)
    for condition, origin in doubts:
        for fault in unknown_names(condition, origin, known):
            yield Fault(f"this condition holds in no recipe of the project: {fault.message}", fault.place)


def _asked_for(recipes: list[LoadedRecipe]) -> dict[str, set[str]]:
    asked: dict[str, set[str]] = defaultdict(set)
    for condition, _ in (pair for recipe in recipes for pair in conditions_of(recipe)):
        for option, names in condition.items():
            asked[option].update(names)
    return asked


def _misspelt_tags(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Fault]:
    """The slip on the value's side: a tag that nothing asks for, and that is nearly one that is asked for."""
    asked = _asked_for([loaded])
    for (option, name), origin in loaded.value_origins.items():
        tags = loaded.options[option].values[name].tags
        for index, tag in enumerate(tags):
            others = sorted(asked[option] - {name, *tags}) if tag not in asked[option] else []
            # Tags such as `fp8` and `fp16` are kin, not slips.
            others = [other for other in others if re.sub(r"\d", "", other) != re.sub(r"\d", "", tag)]
            close = difflib.get_close_matches(tag, others, n=1, cutoff=0.8)
            if close and tag not in _asked_for(neighbours())[option]:
                message = f"no condition asks for the tag '{tag}'; did you mean '{close[0]}'?"
                yield origin.at("tags", index).fault(message)


def _hidden_rows(loaded: LoadedRecipe) -> Iterator[Fault]:
    first: dict[tuple[str, ...], tuple[Selections, Origin]] = {}
    told = set()
    for selection, row, origin in listings(loaded):
        winner, there = first.setdefault(tuple(selection.values()), (row, origin))
        lost = [
            f"'{key}'"
            for key, ours, theirs in (("vars", row.vars, winner.vars), ("needs", row.needs, winner.needs))
            if ours.keys() - theirs.keys()
            # A special row above a general one is how an exception is written.
            or (not ours.items() <= theirs.items() and not _is_within(winner, row, loaded))
        ]
        if lost and origin.keys not in told:
            told.add(origin.keys)
            plan = " ".join(map("=".join, selection.items()))
            yield origin.fault(
                f"the row at line {there.document.place(*there.keys).line} lists {plan} first, "
                f"so that plan does not get this row's {' and '.join(lost)}"
            )


def _is_within(inner: Selections, outer: Selections, loaded: LoadedRecipe) -> bool:
    listed = list(listings(loaded))
    ours, theirs = ({tuple(s.values()) for s, r, _ in listed if r is row} for row in (inner, outer))
    return ours < theirs


def _overridden(loaded: LoadedRecipe, selection: Selection, row: Selections, option: str) -> set[str]:
    """The variables that something sets over those of this option's value."""
    values = [loaded.options[name].values[value] for name, value in selection.items()]
    later = [value.vars for value in values[list(selection).index(option) + 1 :]]
    overrides = [o.vars for v in values for o in v.overrides if applies(o, selection, loaded.options)]
    return set(row.vars).union(*later, *overrides)


def _taking_effect(loaded: LoadedRecipe) -> dict[tuple[str, str], set[str]]:
    """For each value that some plan has, those of its variables that some plan gets."""
    found: dict[tuple[str, str], set[str]] = defaultdict(set)
    for selection, row, _ in selections_of(loaded):
        for option, name in selection.items():
            written = loaded.options[option].values[name].vars
            found[option, name] |= written.keys() - _overridden(loaded, selection, row, option)
    return found


def _hidden_variables(loaded: LoadedRecipe, neighbours: Neighbours) -> Iterator[Fault]:
    for (option, name), effective in _taking_effect(loaded).items():
        origin = loaded.value_origins[option, name]
        for variable in sorted(loaded.options[option].values[name].vars.keys() - effective):
            is_shared = origin.document is not loaded.origin.document
            if not (is_shared and any(_uses(other, option, name, variable) for other in neighbours())):
                yield origin.at("vars", variable).fault(
                    f"'{variable}' never takes effect: every plan with {option}={name} overrides it; "
                    "to win over later options, set it under 'overrides'",
                    key=True,
                )


def _uses(loaded: LoadedRecipe, option: str, name: str, variable: str) -> bool:
    written = repr([loaded.recipe.vars, [entry.step for entry in loaded.steps]])
    with contextlib.suppress(BadInput):
        if re.search(rf"\{{[{{%][^}}]*\b{variable}\b", written):
            return variable in _taking_effect(loaded).get((option, name), ())
    return False


def doubtful_pins(plans: Sequence[Plan]) -> list[str]:
    """A misspelt name adds a package, and leaves the one that was meant as it was."""
    pinned = sorted({package_name(n) for plan in plans for value in plan.values.values() for n in value.pins})
    return [
        f"--pin {name} replaces no pinned package, and adds one{hint}"
        for name in dict.fromkeys(name for plan in plans for name in plan.candidate.pins)
        if name not in pinned and (hint := near_miss(name, pinned))
    ]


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
    from guidegen.bash.parse import settles_jobs  # the grammar is slow to import
    from guidegen.lint.bash import hidden_failures, pasted_differences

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
    if row < len(written) and wanted and written[row].strip() == wanted:
        return replace(start, line=start.line + row)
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
